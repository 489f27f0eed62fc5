"""Looking into a file, packed or not, within a limit on its size."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

from napari_ibd.core.errors import IbdError, in_brief
from napari_ibd.core.tables import is_table
from napari_ibd.review.rounds.answers import MARK

LARGEST_MB = 256
HEAD_BYTES = 4096
TELLING = rf'{MARK}|"Feature(Collection)?"|<(ASAP_)?Annotations\b|\bminx\b|\brater\b.*\bvalue\b'
"""What stands near the start of a file that is surely ours to take."""


def is_answers(path: Path) -> bool:
    """Whether it came back from a pack."""
    return MARK in head(path)


def can_import(path: Path) -> bool:
    try:
        return path.is_file() and bool(re.search(TELLING, head(path), re.IGNORECASE))
    except IbdError:
        return False


def head(path: Path) -> str:
    """Its ASCII alone, which is the same in every encoding."""
    with _opened(path) as file:
        return file.read(HEAD_BYTES).decode("ascii", "ignore").replace("\0", "")


def unpacked(path: Path) -> bytes:
    largest = LARGEST_MB * 2**20
    with _opened(path) as file:
        if path.stat().st_size > largest or _holds_more(file, largest):
            raise IbdError(
                f"{path}: holds over {LARGEST_MB} MB. Export the annotations alone, without cells."
            )
        file.seek(0)
        return file.read()


def _holds_more(file: IO[bytes] | BufferedIOBase, size: int) -> bool:
    """Seeking unpacks a piece at a time, so this takes no memory."""
    file.seek(size)
    return bool(file.read(1))


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes] | BufferedIOBase]:
    """Unpacked, as QuPath 0.6 can write .gz and .zip."""
    try:
        with path.open("rb") as file:
            mark = file.peek(2)[:2]
            if mark == b"\x1f\x8b":
                yield gzip.GzipFile(fileobj=file)
            elif mark == b"PK" and not is_table(path):
                with ZipFile(file) as archive, archive.open(_member(path, archive)) as member:
                    yield member
            else:
                yield file
    except (OSError, EOFError, BadZipFile, zlib.error, RuntimeError, ValueError) as error:
        if isinstance(error, OSError) and error.filename:
            raise IbdError(f"{path}: {error.strerror}. Check the path to the file.") from error
        raise IbdError(f"{path}: damaged ({in_brief(error)}). Export it again.") from error


def _member(path: Path, archive: ZipFile) -> str:
    names = [name for name in archive.namelist() if not name.startswith((".", "__MACOSX"))]
    if len(names) != 1:
        raise IbdError(f"{path}: holds {len(names)} files. Unpack it, and import those.")
    return names[0]
