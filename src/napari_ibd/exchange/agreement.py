"""How far raters agree, in a study or in a plain table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from napari_ibd.core.errors import IbdError
from napari_ibd.core.values import AnyPath
from napari_ibd.evaluation.agreement import MISSING, UNSURE, Agreement, Category, compare
from napari_ibd.exchange.ratings_table import category, read_answers
from napari_ibd.review.agreement import Rated
from napari_ibd.study.study import Study, as_study


def agreement(
    source: Study | AnyPath,
    weights: str | None = None,
    scale: str | Sequence[Category] = (),
    *,
    fleiss: bool = False,
    against: str | Sequence[str] = (),
    round: str | None = None,
    blind_only: bool = True,
) -> list[Agreement]:
    """An entry for each finding and pair of raters, and with `fleiss` one for all raters.

    `against` adds a study's "labels" or its "model" as one more rater.
    """
    grades, others = _grades(scale), [against] if isinstance(against, str) else against
    if isinstance(source, Study) or Path(source).is_dir():
        study = as_study(source)
        with _naming(study.folder):
            rated = Rated(study, round, blind_only)
            found = rated.agreement(weights, grades, others, fleiss=fleiss)
            remedy = "Run a round, or count ratings that were not blind with --all."
            return _some(found, remedy if blind_only else "Have a second person rate them.")
    if others or round:
        raise IbdError(f"{source}: a table has no rounds, labels or model. Give a study.")
    answers = read_answers(Path(source), grades)
    with _naming(source):
        return _some(compare(answers, weights, grades, fleiss=fleiss), "Add a second rater.")


def _grades(scale: str | Sequence[Category]) -> list[Category]:
    grades = [category(str(own)) for own in (scale.split(",") if isinstance(scale, str) else scale)]
    if grades and len(set(grades) - {MISSING, UNSURE}) < max(len(grades), 2):
        raise IbdError(f"{scale!r} is no scale. Give each grade once, in order: 0,1,2,3,4")
    return grades


def _some(found: list[Agreement], remedy: str) -> list[Agreement]:
    if not found:
        raise IbdError(f"no finding has two raters' answers to compare. {remedy}")
    return found


@contextmanager
def _naming(source: AnyPath) -> Iterator[None]:
    try:
        yield
    except IbdError as error:
        raise type(error)(f"{source}: {error}") from error
