"""What a training run leaves: the model, and how it did on patients it had not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from napari_ibd.core.spreadsheet import write_csv
from napari_ibd.evaluation.assessment import Assessment, assess
from napari_ibd.evaluation.calibration import calibrate
from napari_ibd.evaluation.cases import COLUMNS
from napari_ibd.evaluation.rules import choose_rule
from napari_ibd.models.config import Calibration, Rule
from napari_ibd.models.model import PREDICTIONS, REPORT, Model
from napari_ibd.training.fits import Fit

type ReportWriter = Callable[..., None]
"""As `reports.training.write_training_report`."""


@dataclass(frozen=True, eq=False)
class Validation:
    """The folds' fits. Each makes its choices on its own validation patients."""

    fits: Sequence[Fit]
    sensitivity: float | None
    seed: int

    def choose(self, predictions: pd.DataFrame) -> tuple[Calibration, Rule]:
        calibration = calibrate(predictions)
        if predictions["attention"].notna().any():
            return calibration, choose_rule(
                predictions, calibration, self.sensitivity, ["attention"]
            )
        return calibration, choose_rule(predictions, calibration, self.sensitivity)

    def final_choice(self, finding: str) -> tuple[Calibration, Rule]:
        """On the out-of-fold predictions; a single fit keeps the choice that it was tested with."""
        fits = [fit for fit in self.fits if fit.finding == finding]
        return self.choose(pd.concat(f.test if len(fits) > 1 else f.validation for f in fits))

    def median_epoch(self, finding: str) -> int:
        kept = pd.Series([fit.course.kept for fit in self.fits if fit.finding == finding])
        return max(round(kept.median()), 1)

    @cached_property
    def assessment(self) -> Assessment | None:
        """None with no test patients, or where only ratings made with a model in view trained."""
        predictions = pd.concat([fit.test for fit in self.fits], ignore_index=True)[list(COLUMNS)]
        if predictions[["section_truth", "slide_truth"]].isna().all(axis=None):
            return None
        choices = {(fit.finding, fit.fold): self.choose(fit.validation) for fit in self.fits}
        return assess(predictions, choices, self.seed)

    @property
    def history(self) -> pd.DataFrame | None:
        rows = [
            {"finding": fit.finding, "fold": fit.fold} | epoch
            for fit in self.fits
            for epoch in fit.course.history
        ]
        return pd.DataFrame(rows) if rows else None


def save_run(
    folder: Path, model: Model, validation: Validation, report: ReportWriter | None
) -> None:
    model.save(folder)
    if assessment := validation.assessment:
        write_csv(assessment.predictions, folder / PREDICTIONS)
        if report and (training := model.config.training):
            facts = {"name": model.config.name, "synthetic": training.synthetic}
            report(folder / REPORT, assessment, validation.history, **facts)
