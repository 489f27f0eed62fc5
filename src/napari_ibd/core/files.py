"""Writing a file or folder whole or not at all."""

import ntpath
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from napari_ibd.core.errors import IbdError


@contextmanager
def whole(target: Path, *, keep: bool = False) -> Iterator[Path]:
    """A path to write, as file or folder, that takes the place of `target` once complete.

    With `keep`, an existing folder stays with all else that it holds, and only the files written
    take the place of their namesakes.
    """
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
            draft = Path(scratch, "new", target.name)
            draft.parent.mkdir()
            yield draft
            _flush(draft)
            if keep and target.is_dir():
                for file in draft.iterdir():
                    file.replace(target / file.name)
                return
            if draft.is_dir() and target.is_dir():
                target.rename(Path(scratch, "old"))
            draft.replace(target)
    except OSError as error:
        raise IbdError(
            f"{target}: cannot be written ({error.strerror or error}). "
            "Free some space or choose another folder."
        ) from error


def file_name(text: str) -> str:
    """A user's text as one name that every system takes, and that leads to no other folder."""
    name = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", text).encode()[:200].decode(errors="ignore")
    name = name.strip(". ") or "_"
    return f"_{name}" if ntpath.isreserved(name) else name


def _flush(draft: Path) -> None:
    for path in (draft, *draft.rglob("*")):
        if path.is_file():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
