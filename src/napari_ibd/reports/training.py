"""The page that says how well a model did on patients it had not seen."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from napari_ibd.core.values import AnyPath
from napari_ibd.evaluation.assessment import Assessment
from napari_ibd.evaluation.metrics import METRICS, RESAMPLES
from napari_ibd.evaluation.rules import in_words
from napari_ibd.reports import plots
from napari_ibd.reports.page import write_page


def write_training_report(
    path: AnyPath,
    assessment: Assessment,
    history: pd.DataFrame | None = None,
    *,
    name: str,
    synthetic: bool,
    notes: Sequence[str] = (),
) -> None:
    """`history` has finding, fold, epoch, train_loss, validation_loss and validation_accuracy.

    `name` is the model's, and `notes` are sentences to show at the top.
    """
    findings = [_finding(assessment, f, history) for f in assessment.cases["finding"].unique()]
    context = {"findings": findings, "notes": notes, "metrics": METRICS, "resamples": RESAMPLES}
    write_page(path, "training.html", f"Validation of {name}", synthetic=synthetic, **context)


def _finding(assessment: Assessment, name: str, history: pd.DataFrame | None) -> dict[str, Any]:
    def own(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["finding"] == name]

    cases = own(assessment.cases)
    rules = {fold: rule for (of, fold), (_, rule) in assessment.choices.items() if of == name}
    learned = history is not None and len(own(history))
    return {
        "name": name,
        "overall": _rows(own(assessment.overall), ["level", "rule"]),
        "sites": _rows(own(assessment.sites), ["level", "site", "rule"]),
        "folds": own(assessment.folds).to_dict("records"),
        "rules": {fold: in_words(rule) for fold, rule in rules.items()},
        "roc": plots.roc_curves(cases),
        "confusion": {rule: plots.confusion_matrices(part) for rule, part in cases.groupby("rule")},
        "learning": plots.learning_curves(own(history)) if learned else None,
        "calibration": plots.calibration_curves(assessment.probabilities(name)),
    }


def _rows(table: pd.DataFrame, keys: list[str]) -> list[dict[str, Any]]:
    """A row for each group, with its records by metric as `figures`."""
    groups = (group.to_dict("records") for _, group in table.groupby(keys, sort=False))
    return [group[0] | {"figures": {row["metric"]: row for row in group}} for group in groups]
