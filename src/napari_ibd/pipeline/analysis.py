"""One slide, from its file to its calls."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from napari_ibd.core.values import AnyPath, Progress, Reporter, silent
from napari_ibd.inference.result import Result
from napari_ibd.inference.scores import Scores
from napari_ibd.slides.slide import Slide, open_slide
from napari_ibd.study.store import stage_name
from napari_ibd.study.study import Study, open_study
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
        scores, pending = stages.scores(tissue)
        result = Result(tissue, scores, slide.synthetic)
        if study:
            result = replace(result, site=study.details(slide).get("site", ""), rules=study.rules())
        done, total = 0, sum(len(unscored.numbers) for unscored in pending.values())
        if pending:
            yield Progress("Scoring patches", done, total), result
            for count in self.engine.score(slide, pending, self.cam, focus):
                done += count
                yield Progress("Scoring patches", done, total), result
        stages.store(tissue, scores)
        folders = [str(model.folder) for model in self.models if model.folder]
        if study and folders and study.recall(MODELS) != folders:
            study.remember(MODELS, folders)
        # A copy, as tables that were read from the unfinished result are cached in it.
        yield Progress("Scoring patches", total, total), replace(result)

    @cached_property
    def model_fingerprints(self) -> list[str]:
        return [model.fingerprint() for model in self.models]


class _Stages:
    """Takes each stage from the study where it is there, and stores the rest."""

    def __init__(self, analysis: Analysis, slide: Slide, study: Study | None) -> None:
        self.analysis, self.slide = analysis, slide
        self.results = study and study.results
        self.tissue_name = stage_name("tissue", slide.frame.mpp, analysis.settings.model_dump())
        self.reused: list[Tissue | Scores] = []
        if study:
            study.register.add(slide)

    def tissue(self) -> Tissue:
        if self.results and (
            tissue := self.results.cached_tissue(self.slide.fingerprint, self.tissue_name)
        ):
            self.reused.append(tissue)
            return tissue
        tissue = find_tissue(self.slide, self.analysis.settings)
        if lost := self.slide.damaged_tiles:
            note = f"The file is damaged: {lost} of its tiles could not be read, and show as glass."
            return replace(tissue, notes=(*tissue.notes, note))
        return tissue

    def scores(self, tissue: Tissue) -> tuple[list[Scores], dict[Model, Scores]]:
        """Each model's scores, and those among them that are still to be filled."""
        if not self.analysis.models:
            return [Scores.pending(None, lay_patches(tissue, self.analysis.tiling))], {}
        cached: list[Scores | None] = [None] * len(self.analysis.models)
        if self.results:
            cached = [self.results.cached_scores(self.slide.fingerprint, n) for n in self.names]
        scores, pending = [], {}
        for model, found in zip(self.analysis.models, cached, strict=True):
            if found:
                self.reused.append(found)
            else:
                found = Scores.pending(model.config, lay_patches(tissue, model.config.feed))
                pending[model] = found
            scores.append(found)
        return scores, pending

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
