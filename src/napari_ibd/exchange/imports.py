"""Taking a file into a study. What it is, its content says, and never its name."""

from pathlib import Path

from napari_ibd.core.errors import IbdError
from napari_ibd.core.values import AnyPath
from napari_ibd.review.rounds import answers
from napari_ibd.review.rounds.merge import merge_answers
from napari_ibd.review.rounds.round import as_study
from napari_ibd.study.study import Study

HEAD_BYTES = 4096
IMPORTERS = {answers.MARK.encode(): merge_answers}
"""By what stands near the start of the files that each takes."""


def import_file(path: AnyPath, study: Study | AnyPath, rater: str | None = None) -> str:
    """Merge a rater's answers into a study. Returns a sentence on what that changed."""
    path = Path(path)
    try:
        mark = _mark(path)
    except OSError as error:
        raise IbdError(f"{path}: {error.strerror}. Check the path to the file.") from error
    if not mark:
        raise IbdError(f"{path}: nothing that can be imported. Give the file that Finish wrote.")
    return IMPORTERS[mark](path, as_study(study), rater)


def can_import(path: Path) -> bool:
    try:
        return path.is_file() and _mark(path) is not None
    except OSError:
        return False


def _mark(path: Path) -> bytes | None:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    return next((mark for mark in IMPORTERS if mark in head), None)
