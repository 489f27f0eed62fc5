"""Many slides, of which any may fail."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_ibd.core.errors import IbdError, SlideError, in_brief
from napari_ibd.core.tables import is_table
from napari_ibd.core.values import AnyPath, Progress, Reporter, silent
from napari_ibd.pipeline.analysis import Analysis
from napari_ibd.slides.folders import slides_in
from napari_ibd.study.cohort.cohort import Cohort, counted
from napari_ibd.study.cohort.keep import admit
from napari_ibd.study.cohort.read import CohortSource
from napari_ibd.study.cohort.stored import store
from napari_ibd.study.study import Study, is_study, open_study

if TYPE_CHECKING:
    from napari_ibd.models.model import Model


@dataclass(frozen=True)
class Outcome:
    """How one slide went. Its whole result is in the study."""

    path: Path
    summary: str = ""
    notes: tuple[str, ...] = ()
    error: str = ""


def predict_all(
    slides: Iterable[CohortSource] | CohortSource,
    models: Sequence[Model] = (),
    *,
    study: Study | AnyPath,
    mpp: float | None = None,
    progress: Reporter = silent,
    **options: Any,
) -> list[Outcome]:
    """Analyse files, folders, cohorts and studies into a study, with the options of `predict`.

    A slide that fails does not stop the rest: its outcome has an `error`.
    """
    return list(analyse_each(slides, Analysis(models, **options), study, mpp, progress))


def analyse_each(
    slides: Iterable[CohortSource] | CohortSource,
    analysis: Analysis,
    study: Study | AnyPath,
    mpp: float | None = None,
    progress: Reporter = silent,
) -> Iterator[Outcome]:
    analysis.check()
    inputs = slides if isinstance(slides, Iterable) and not isinstance(slides, str) else [slides]
    arrivals = [_arrive(source, study, mpp, progress) for source in inputs]
    study = study if isinstance(study, Study) else open_study(study)
    scales: dict[Path, float | None] = {}
    for arrival in arrivals:
        yield from arrival.refused
        if arrival.cohort:
            store(study, arrival.cohort)
        scales |= arrival.scales
    for done, (path, scale) in enumerate(scales.items()):
        progress(Progress("Slides", done, len(scales)))
        yield _analyse(path, scale, analysis, study, progress)
    progress(Progress("Slides", len(scales), len(scales)))


def _analyse(
    path: Path, mpp: float | None, analysis: Analysis, study: Study, progress: Reporter
) -> Outcome:
    try:
        result = analysis.run(study.add(path, mpp), study, progress)
        return Outcome(path, result.describe(), tuple(result.notes))
    except IbdError as error:
        return Outcome(path, error=str(error))
    except (OSError, ValueError, RuntimeError, MemoryError) as error:
        return Outcome(path, error=f"{path}: the analysis failed ({in_brief(error)}).")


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
