"""Analyses in the background, with heat that appears as it is computed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic
from typing import Any

from napari_ibd.core.values import Progress
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.jobs import Job
from napari_ibd.inference.result import Result
from napari_ibd.inference.scores import Scores
from napari_ibd.pipeline.analysis import Analysis
from napari_ibd.pipeline.attempt import Outcome
from napari_ibd.slides.slide import Slide
from napari_ibd.study.register import Entry
from napari_ibd.study.study import Study
from napari_ibd.tissue.find import find_tissue
from napari_ibd.tissue.grid import lay_patches

REDRAW_EVERY_S = 0.6


@dataclass(frozen=True)
class Plan:
    """An analysis whose models are still on disk, as loading them would stall the window."""

    folders: Sequence[Path]
    tiling_changes: dict[str, Any]
    analysis: Analysis

    def load(self) -> Analysis:
        if not self.folders:
            return replace(self.analysis, device=None, precision="fp32")
        from napari_ibd.models.model import load_model

        models = [load_model(folder).retiled(**self.tiling_changes) for folder in self.folders]
        return replace(self.analysis, models=models)


def preview(plan: Plan, study: Study, slide: Slide) -> Result:
    """Tissue and patches as the user edited them, with no model run and nothing stored."""
    analysis = plan.load()
    tissue = find_tissue(slide, analysis.settings)
    tiling = analysis.models[0].config.feed if analysis.models else analysis.tiling
    return study.as_result(slide, tissue, [Scores.pending(None, lay_patches(tissue, tiling))])


def analyse(
    job: Job,
    desk: Desk,
    study: Study,
    plan: Plan,
    entries: Sequence[Entry],
    focus: tuple[float, float],
    show_device: Callable[[str], None],
) -> None:
    """Each slide is stored and can be reviewed as soon as it is done. `focus` is on the first."""
    analysis = plan.load()
    if analysis.models:
        job.post(show_device, analysis.engine.device.label)
    for number, entry in enumerate(entries, 1):
        stage, drawn = f"Slide {number} of {len(entries)}", 0.0
        try:
            for step, result in analysis.steps(entry.open(), study, focus):
                job(Progress(stage, step.done, step.total))
                if step.done < step.total and monotonic() - drawn > REDRAW_EVERY_S:
                    job.post(desk.deliver, entry.fingerprint, result, True)
                    drawn = monotonic()
            job.post(desk.deliver, entry.fingerprint, result)
            job.post(desk.sync)
        except Exception as error:
            job.post(desk.complained.emit, Outcome.failure(entry.path, error).error)
        focus = (0, 0)
