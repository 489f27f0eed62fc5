"""Many slides, of which any may fail."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_ibd.core.errors import IbdError, SlideError
from napari_ibd.core.tables import is_table
from napari_ibd.core.values import AnyPath, Progress, Reporter, silent
from napari_ibd.core.words import counted
from napari_ibd.pipeline.analysis import Analysis
from napari_ibd.pipeline.attempt import Job, Outcome, already_done, attempt
from napari_ibd.slides.folders import slides_in
from napari_ibd.study.cohort.cohort import Cohort
from napari_ibd.study.cohort.keep import admit
from napari_ibd.study.cohort.read import CohortSource
from napari_ibd.study.cohort.stored import store
from napari_ibd.study.study import Study, is_study, open_study

if TYPE_CHECKING:
    from napari_ibd.models.model import Model


type Runner = Callable[[Sequence[Job], Study], Generator[Progress | Outcome]]


def predict_all(
    slides: Iterable[CohortSource] | CohortSource,
    models: Sequence[Model] = (),
    *,
    study: Study | AnyPath,
    mpp: float | None = None,
    scheduler: str | None = None,
    progress: Reporter = silent,
    **options: Any,
) -> list[Outcome]:
    """Analyse files, folders, cohorts and studies into a study, with the options of `predict`.

    A slide that fails does not stop the rest: its outcome has an `error`. With the address of a
    Dask `scheduler`, its workers do the work. Outcomes are in the order in which they came.
    """
    return list(analyse_each(slides, Analysis(models, **options), study, mpp, progress, scheduler))


def analyse_each(
    slides: Iterable[CohortSource] | CohortSource,
    analysis: Analysis,
    study: Study | AnyPath,
    mpp: float | None = None,
    progress: Reporter = silent,
    scheduler: str | None = None,
) -> Iterator[Outcome]:
    inputs = slides if isinstance(slides, Iterable) and not isinstance(slides, str) else [slides]
    with _runner(analysis, scheduler) as run:
        arrivals = [_arrive(source, study, mpp, progress) for source in inputs]
        study = study if isinstance(study, Study) else open_study(study)
        scales: dict[Path, float | None] = {}
        for arrival in arrivals:
            yield from arrival.refused
            if arrival.cohort:
                store(study, arrival.cohort)
            scales |= arrival.scales
        jobs = yield from _skip(scales, analysis, study, progress)
        with closing(run(jobs, study)) as steps:
            yield from _count(steps, len(jobs), progress)
        analysis.note_models(study)


@contextmanager
def _runner(analysis: Analysis, scheduler: str | None) -> Iterator[Runner]:
    if scheduler is None:
        analysis.check()
        yield partial(_run_here, analysis)
    else:
        from napari_ibd.pipeline.cluster import connect

        with connect(scheduler, analysis) as cluster:
            yield cluster.run


def _run_here(
    analysis: Analysis, jobs: Sequence[Job], study: Study
) -> Generator[Progress | Outcome]:
    for job in jobs:
        yield from attempt(job, analysis, study)


def _skip(
    scales: dict[Path, float | None], analysis: Analysis, study: Study, progress: Reporter
) -> Generator[Outcome, None, list[Job]]:
    """Yield what is done and return the rest, so that the time left counts only real work."""
    jobs = []
    analysed = study.results.analysed()
    known = {entry.path for entry in study.slides() if entry.fingerprint in analysed}
    for done, (path, mpp) in enumerate(scales.items(), 1):
        outcome = None
        if path.resolve() in known:
            with suppress(IbdError):  # The attempt meets it again, and reports it.
                outcome = already_done(study.add(path, mpp), analysis, study)
        if outcome:
            yield outcome
        else:
            jobs.append((path, mpp))
        progress(Progress("Looking for what is done", done, len(scales)))
    return jobs


def _count(
    steps: Iterator[Progress | Outcome], total: int, progress: Reporter
) -> Iterator[Outcome]:
    done = 0
    progress(Progress("Slides", done, total))
    for step in steps:
        if isinstance(step, Outcome):
            done += 1
            yield step
        progress(step if isinstance(step, Progress) else Progress("Slides", done, total))


@dataclass(frozen=True)
class _Arrival:
    """What one input stands for."""

    scales: dict[Path, float | None]
    """Its slides, each with the µm/px to use."""
    cohort: Cohort | None = None
    """What the study is to keep of them."""
    refused: Sequence[Outcome] = ()


def _arrive(
    source: CohortSource, study: Study | AnyPath, mpp: float | None, progress: Reporter
) -> _Arrival:
    if isinstance(source, Study | Cohort) or is_study(source) or is_table(source):
        return _from_cohort(*admit(source, study, mpp, progress))
    return _Arrival(dict.fromkeys(expand([source]), mpp))


def _from_cohort(cohort: Cohort, spoiled: dict[str, str]) -> _Arrival:
    refused = [Outcome(cohort.source.parent / name, error=why) for name, why in spoiled.items()]
    if images := sum(slide.kind == "patch" for slide in cohort.slides):
        why = f"{counted(images, 'ready-cut image')} kept but not analysed. Use evaluate for those."
        refused.append(Outcome(cohort.source, error=f"{cohort.source}: {why}"))
    return _Arrival({s.path: s.mpp for s in cohort.slides if s.kind == "slide"}, cohort, refused)


def expand(inputs: Iterable[AnyPath]) -> list[Path]:
    """The slides that files and folders stand for, each once."""
    paths: list[Path] = []
    for path in map(Path, inputs):
        if not (found := slides_in(path) if path.is_dir() else [path]):
            raise SlideError(f"{path}: this folder holds no slides. Check the path.")
        paths += found
    return list(dict.fromkeys(paths))
