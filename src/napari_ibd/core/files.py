"""Writing a file or folder whole or not at all."""

import ntpath
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from shutil import rmtree

from napari_ibd.core.errors import IbdError


@contextmanager
def whole(target: Path, *, keep: bool = False) -> Iterator[Path]:
    """A path to write, as file or folder, that takes the place of `target` once complete.

    With `keep`, an existing folder stays with all else that it holds, and only the files written
    take the place of their namesakes.
    """
    try:
        keep = keep and target.is_dir()
        with _scratch(target if keep else target.parent) as scratch:
            draft = scratch / "new" / ("files" if keep else target.name)
            draft.parent.mkdir()
            yield draft
            _flush(draft)
            if keep:
                for file in draft.iterdir():
                    file.replace(target / file.name)
                return
            if draft.is_dir() and target.is_dir():
                target.rename(scratch / "old")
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


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    """Not tempfile's, which is private. On Windows, what is moved out of it would stay so."""
    folder = parent / f".partial-{token_hex(4)}"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        rmtree(folder, ignore_errors=True)


def _flush(draft: Path) -> None:
    for path in (draft, *draft.rglob("*")):
        if path.is_file():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
