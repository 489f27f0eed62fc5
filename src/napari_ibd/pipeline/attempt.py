"""One slide among many: skipped if it is done, and reported if it fails."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_ibd.core.errors import IbdError, StudyError, in_brief
from napari_ibd.core.values import Progress
from napari_ibd.inference.result import Result
from napari_ibd.inference.scores import DAMAGED, Scores
from napari_ibd.pipeline.analysis import Analysis
from napari_ibd.slides.slide import Slide
from napari_ibd.study.study import Study

type Job = tuple[Path, float | None]
"""A slide's file, and the µm/px to use in place of its own."""


@dataclass(frozen=True)
class Outcome:
    """How one slide went. Its whole result is in the study."""

    path: Path
    summary: str = ""
    notes: tuple[str, ...] = ()
    error: str = ""
    skipped: bool = False
    """The study had the result already."""

    @classmethod
    def of(cls, path: Path, result: Result, *, skipped: bool = False) -> Outcome:
        return cls(path, result.describe(), tuple(result.notes), skipped=skipped)

    @classmethod
    def failure(cls, path: Path, error: Exception) -> Outcome:
        """A fault of the study is raised instead, since every other slide would meet it too."""
        if isinstance(error, StudyError):
            raise error
        if isinstance(error, IbdError):
            return cls(path, error=str(error))
        cause = in_brief(error) or type(error).__name__
        return cls(path, error=f"{path}: the analysis failed ({cause}).")


def attempt(job: Job, analysis: Analysis, study: Study) -> Iterator[Progress | Outcome]:
    """Analyse a slide in this process. The outcome comes last."""
    path, mpp = job
    try:
        slide = study.add(path, mpp)
        if not (outcome := already_done(slide, analysis, study)):
            for step, result in analysis.steps(slide, study):  # noqa: B007
                yield step
            outcome = Outcome.of(path, result)
    except Exception as error:
        outcome = Outcome.failure(path, error)
    yield outcome


def already_done(slide: Slide, analysis: Analysis, study: Study) -> Outcome | None:
    """Where the study holds a whole, readable result of just this work."""
    tissue, *scores = analysis.stage_names(slide)
    listing = study.results.listing(slide.fingerprint)
    if not listing or listing.tissue != tissue:
        return None
    # Only to measure adds nothing to a model's result.
    needless = not analysis.models and any(listing.scores.values())
    if needless or set(scores) <= set(listing.scores):
        with suppress(StudyError):
            result = study.result(slide)
            if result and (needless or all(map(_is_whole, result.scores))):
                return Outcome.of(slide.path, result, skipped=True)
    return None


def _is_whole(scores: Scores) -> bool:
    """A patch may have been restored since, or a damaged file mended."""
    restored = scores.model and not np.isin(scores.patches.kept, scores.numbers).all()
    return not (restored or (scores.patches.table["excluded"] == DAMAGED).any())
