"""One slide, from its file to its calls."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any
from zlib import crc32

from napari_ibd.core.errors import SlideError
from napari_ibd.core.values import AnyPath, Progress, Reporter, silent
from napari_ibd.inference.result import Result
from napari_ibd.inference.scores import Scores
from napari_ibd.slides.slide import Slide, open_slide
from napari_ibd.study.store import stage_name
from napari_ibd.study.study import Study, open_study
from napari_ibd.tissue.edits import Edits
from napari_ibd.tissue.find import find_tissue
from napari_ibd.tissue.grid import Tiling, lay_patches
from napari_ibd.tissue.tissue import Tissue, TissueSettings

if TYPE_CHECKING:
    from napari_ibd.inference.engine import Engine
    from napari_ibd.models.model import Model

MODELS = "models"
"""What a study remembers the folders of its last models by."""


@dataclass(frozen=True, eq=False)
class Analysis:
    """What to do with each slide. With no model it only measures, and imports no torch."""

    models: Sequence[Model] = ()
    device: str | None = None
    precision: str = "fp32"
    cam: bool = True
    settings: TissueSettings = field(default_factory=TissueSettings)
    tiling: Tiling = field(default_factory=Tiling)
    """The grid where there is no model to bring its own."""

    @cached_property
    def engine(self) -> Engine:
        from napari_ibd.inference.engine import Engine
        from napari_ibd.models.devices import choose_device

        return Engine(self.models, choose_device(self.device, self.precision))

    def check(self) -> None:
        """Refuse a device or models that could work on no slide."""
        if self.models or self.device or self.precision != "fp32":
            _ = self.engine

    def run(self, slide: Slide, study: Study | None = None, progress: Reporter = silent) -> Result:
        for step, result in self.steps(slide, study):  # noqa: B007
            progress(step)
        return result

    def steps(
        self, slide: Slide, study: Study | None = None, focus: tuple[float, float] = (0, 0)
    ) -> Iterator[tuple[Progress, Result]]:
        """Yield the result as it fills. It is whole, and stored, only at the last step."""
        self.check()
        stages = _Stages(self, slide, study)
        tissue = stages.tissue()
        scores = stages.scores(tissue)

        def result() -> Result:
            if study:
                return study.as_result(slide, tissue, scores)
            return Result(tissue, scores, slide.synthetic, fingerprint=slide.fingerprint)

        work = {m: own for m, own in zip(self.models, scores, strict=False) if len(own.unscored)}
        done, total = 0, sum(len(own.unscored) for own in work.values())
        if work:
            filling = result()
            yield Progress("Scoring patches", done, total), filling
            with closing(self.engine.score(slide, work, self.cam, focus)) as counts:
                for count in counts:
                    done += count
                    yield Progress("Scoring patches", done, total), filling
        _check_still_there(slide)
        stages.store(tissue, scores)
        if study:
            self.note_models(study)
        yield Progress("Scoring patches", total, total), result()

    def note_models(self, study: Study) -> None:
        folders = [str(model.folder) for model in self.models if model.folder]
        if folders and study.recall(MODELS) != folders:
            study.remember(MODELS, folders)

    def stage_names(self, slide: Slide) -> list[str]:
        """What a study calls the stages of this work on a sound slide, the tissue first."""
        stages = _Stages(self, slide, None)
        return [stages.tissue_name, *stages.names]

    @cached_property
    def model_fingerprints(self) -> list[str]:
        return [model.fingerprint() for model in self.models]


def _check_still_there(slide: Slide) -> None:
    """A file that is taken away, or written over, reads as damaged tiles."""
    if slide.damaged_tiles and open_slide(slide.path).fingerprint != slide.fingerprint:
        raise SlideError(f"{slide.path}: the file changed while it was read. Analyse it again.")


class _Stages:
    """Takes each stage from the study where it is there, and stores the rest."""

    def __init__(self, analysis: Analysis, slide: Slide, study: Study | None) -> None:
        self.analysis, self.slide = analysis, slide
        self.results = study and study.results
        self.tissue_name = stage_name("tissue", slide.frame.mpp, analysis.settings.model_dump())
        self.reused: list[Tissue | Scores] = []
        self.edits = Edits()
        if study:
            self.edits = study.edits(study.register.add(slide).fingerprint)

    def tissue(self) -> Tissue:
        if self.results and (
            tissue := self.results.cached_tissue(self.slide.fingerprint, self.tissue_name)
        ):
            self.reused.append(tissue)
            return tissue
        tissue = find_tissue(self.slide, self.analysis.settings)
        if lost := self.slide.damaged_tiles:
            # Its own name, so that a later run looks again: the file or its drive may be mended.
            self.tissue_name = stage_name(
                "tissue", self.tissue_name, crc32(tissue.labels.tobytes())
            )
            note = f"The file is damaged: {lost} of its tiles could not be read, and show as glass."
            return replace(tissue, notes=(*tissue.notes, note))
        return tissue

    def scores(self, tissue: Tissue) -> list[Scores]:
        """One for each model, with rows to fill for all that the study lacks."""
        analysis = self.analysis
        made = {"release": version("napari-ibd")} | analysis.settings.model_dump()
        if not analysis.models:
            return [Scores.pending(None, lay_patches(tissue, analysis.tiling), **made)]
        every = []
        models = zip(analysis.models, analysis.model_fingerprints, self.names, strict=True)
        for model, fingerprint, name in models:
            made |= {"precision": analysis.precision, "fingerprint": fingerprint}
            scores = self.results and self.results.cached_scores(self.slide.fingerprint, name)
            if not scores:
                patches = lay_patches(tissue, model.config.feed)
                scores = Scores.pending(model.config, patches, **made)
            scores.make_room(self.edits.patches(scores.patches, self.edits.tissue(tissue)).kept)
            if scores.arrays and not len(scores.unscored):
                self.reused.append(scores)
            every.append(scores)
        return every

    def store(self, tissue: Tissue, scores: list[Scores]) -> None:
        if self.results:
            named = dict(zip(self.names, scores, strict=True))
            stages: dict[str, Tissue | Scores] = {self.tissue_name: tissue, **named}
            for name, stage in stages.items():
                if stage not in self.reused:
                    self.results.write(self.slide.fingerprint, name, stage)
            self.results.publish(self.slide.fingerprint, self.tissue_name, tissue, named)

    @cached_property
    def names(self) -> list[str]:
        analysis = self.analysis
        inputs: list[Any] = [
            [model, analysis.precision, analysis.cam] for model in analysis.model_fingerprints
        ]
        return [
            stage_name("scores", self.tissue_name, each)
            for each in inputs or [analysis.tiling.model_dump()]
        ]


def predict(
    slide: Slide | AnyPath,
    models: Sequence[Model] = (),
    *,
    device: str | None = None,
    precision: str = "fp32",
    cam: bool = True,
    study: Study | AnyPath | None = None,
    settings: TissueSettings | None = None,
    tiling: Tiling | None = None,
    progress: Reporter = silent,
) -> Result:
    """Analyse one slide. A `study` stores the result, and supplies what it already has."""
    if study is not None and not isinstance(study, Study):
        study = open_study(study)
    if not isinstance(slide, Slide):
        slide = study.add(slide) if study else open_slide(slide)
    analysis = Analysis(
        models, device, precision, cam, settings or TissueSettings(), tiling or Tiling()
    )
    return analysis.run(slide, study, progress)
