"""The Train tab's long work. Each gives the text to show, and the page that has the rest."""

from pathlib import Path
from typing import Any

import napari_ibd as ibd
from napari_ibd.core.words import case_counts, with_interval
from napari_ibd.gui.jobs import Job
from napari_ibd.study.study import Study

type Outcome = tuple[str, Path]


def train(
    study: Study, recipe: str, findings: list[str], out: Path, options: dict[str, Any], job: Job
) -> Outcome:
    from napari_ibd.models.model import REPORT

    page = ibd.write_training_report
    model = ibd.train(study, recipe, findings, out=out, progress=job, report=page, **options)
    assert model.config.training
    counts, metrics = model.config.training.counts, model.config.training.metrics
    learned = ", ".join(f"{count} {what.replace('_', ' ')}" for what, count in counts.items())
    lines = [f"Saved in {out}, and chosen under Analyse.", f"\nLearned from {learned}."]
    lines += _tested(metrics) or ["\nNo patient was tested, so it has no figures."]
    return "\n".join(lines), out / REPORT


def audit(study: Study, finding: str, out: Path, options: dict[str, Any], job: Job) -> Outcome:
    from napari_ibd.reports.audit import PAGE

    found = ibd.audit(study, finding, out, progress=job, **options)
    return "\n\n".join([*found.verdict, *found.notes]), out / PAGE


def evaluate(study: Study, folder: Path, out: Path, job: Job) -> Outcome:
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
    return "\n".join([*notes, *_tested(found.assessment.summary())]), out / REPORT


def _tested(metrics: dict[str, Any]) -> list[str]:
    """Each finding's figures under its chosen rule, narrow enough for the dock."""
    from napari_ibd.evaluation.assessment import telling_level
    from napari_ibd.evaluation.metrics import METRICS

    lines = []
    for finding, levels in metrics.items():
        level = telling_level(levels)
        figures = levels[level]["chosen"]
        lines.append(f"\n{finding}, by {level} of test patients:\n{case_counts(figures)}")
        lines += [f"{name:18}{with_interval(figures[key])}" for key, name in METRICS.items()]
    return lines
