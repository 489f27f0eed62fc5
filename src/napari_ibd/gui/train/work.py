"""The Train tab's long work. Each gives the text to show, and the page that has the rest."""

from pathlib import Path
from typing import Any

import napari_ibd as ibd
from napari_ibd.gui.jobs import Job
from napari_ibd.study.study import Study

type Outcome = tuple[str, Path]


def train(
    study: Study, recipe: str, findings: list[str], out: Path, options: dict[str, Any], job: Job
) -> Outcome:
    from napari_ibd.models.model import REPORT
    from napari_ibd.reports.card import card_text

    page = ibd.write_training_report
    model = ibd.train(study, recipe, findings, out=out, progress=job, report=page, **options)
    return f"Saved in {out}, and chosen under Analyse.\n\n{card_text(model)}", out / REPORT


def audit(study: Study, finding: str, out: Path, options: dict[str, Any], job: Job) -> Outcome:
    from napari_ibd.reports.audit import PAGE

    found = ibd.audit(study, finding, out, progress=job, **options)
    return "\n\n".join([*found.verdict, *found.notes]), out / PAGE


def evaluate(study: Study, folder: Path, out: Path, job: Job) -> Outcome:
    from napari_ibd.evaluation.metrics import METRICS
    from napari_ibd.models.model import REPORT
    from napari_ibd.training.evaluate import run_evaluation

    model = ibd.load_model(folder)
    found = run_evaluation(study, model, None, job)
    notes = [*found.notes, f"Patients withheld: {found.withheld}"]
    if not found.assessment:
        return "\n".join([*notes, "No labelled section is left to test on."]), out / REPORT
    synthetic = bool(model.config.training and model.config.training.synthetic)
    facts: dict[str, Any] = {"name": model.config.name, "synthetic": synthetic, "notes": notes}
    ibd.write_training_report(out / REPORT, found.assessment, **facts)
    lines = list(notes)
    for finding, figures in found.assessment.figures("section").items():
        lines.append(f"\n{finding}, by section ({figures['unfamiliar']} unfamiliar)")
        lines += [f"  {name:19}{_number(figures[key])}" for key, name in METRICS.items()]
    return "\n".join(lines), out / REPORT


def _number(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"
