"""Many slides, of which any may fail."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_ibd.core.errors import IbdError, SlideError, in_brief
from napari_ibd.core.values import AnyPath, Progress, Reporter, silent
from napari_ibd.inference.result import Result
from napari_ibd.pipeline.analysis import Analysis
from napari_ibd.slides.folders import slides_in
from napari_ibd.study.study import Study, open_study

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
    slides: Iterable[AnyPath] | AnyPath,
    models: Sequence[Model] = (),
    *,
    study: Study | AnyPath,
    mpp: float | None = None,
    progress: Reporter = silent,
    **options: Any,
) -> list[Outcome]:
    """Analyse files and folders into a study, with the options of `predict`.

    A slide that fails does not stop the rest: its outcome has an `error`.
    """
    return list(analyse_each(slides, Analysis(models, **options), study, mpp, progress))


def analyse_each(
    slides: Iterable[AnyPath] | AnyPath,
    analysis: Analysis,
    study: Study | AnyPath,
    mpp: float | None = None,
    progress: Reporter = silent,
) -> Iterator[Outcome]:
    analysis.check()
    paths = expand(
        slides if isinstance(slides, Iterable) and not isinstance(slides, str) else [slides]
    )
    study = study if isinstance(study, Study) else open_study(study)
    for done, path in enumerate(paths):
        progress(Progress("Slides", done, len(paths)))
        try:
            result = analysis.run(study.add(path, mpp), study, progress)
            yield Outcome(path, summarise(result), tuple(result.notes))
        except IbdError as error:
            yield Outcome(path, error=str(error))
        except (OSError, ValueError, RuntimeError, MemoryError) as error:
            yield Outcome(path, error=f"{path}: the analysis failed ({in_brief(error)}).")
    progress(Progress("Slides", len(paths), len(paths)))


def expand(inputs: Iterable[AnyPath]) -> list[Path]:
    """The slides that files and folders stand for, each once."""
    paths: list[Path] = []
    for path in map(Path, inputs):
        if not (found := slides_in(path) if path.is_dir() else [path]):
            raise SlideError(f"{path}: this folder holds no slides. Check the path.")
        paths += found
    return list(dict.fromkeys(paths))


def summarise(result: Result) -> str:
    """One line: the tissue, and the slide's call for each finding."""
    sections = result.sections
    count = len(sections)
    tissue = f"{count} section{'s' * (count != 1)}, {sections['area_mm2'].sum():.1f} mm²"
    calls = [f"{finding}: {result.call(finding)}" for finding in result.findings]
    return "; ".join([tissue if count else "no tissue", *calls])
