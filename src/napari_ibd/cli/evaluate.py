from pathlib import Path
from typing import Annotated, Any

from typer import Option

from napari_ibd.cli.console import metric_cell, print_json, progress_bars, tell
from napari_ibd.cli.options import CohortPath, DeviceName, Json, Mapping, Mpp
from napari_ibd.core.words import case_counts


def evaluate(
    cohort: CohortPath,
    model: Annotated[Path, Option(help="The model's folder.")],
    level: Annotated[str, Option(help="patch, section, slide or patient.")] = "section",
    mapping: Mapping = None,
    mpp: Mpp = None,
    device: DeviceName = None,
    as_json: Json = False,
) -> None:
    """Test a model on the patients of a cohort whom it was not trained on."""
    import napari_ibd as ibd
    from napari_ibd.evaluation.assessment import check_level, telling_level
    from napari_ibd.study.cohort.read import read_cohort
    from napari_ibd.training.evaluate import run_evaluation

    check_level(level)
    loaded = ibd.load_model(model)
    with progress_bars() as progress:
        read = read_cohort(cohort, mapping=mapping or (), mpp=mpp, progress=progress)
        tell(read.summary())
        evaluation = run_evaluation(read, loaded, device, progress)
    for note in evaluation.notes:
        tell(note)
    if as_json:
        print_json(evaluation.figures(level))
        return
    summary = evaluation.assessment.summary() if evaluation.assessment else {}
    for finding in evaluation.findings:
        levels = summary.get(finding, {})
        _print_finding(finding, level, levels.get(level))
        if level == "section" and levels and telling_level(levels) == "slide":
            _print_finding(finding, "slide", levels["slide"])
    print(f"Patients withheld: {evaluation.withheld}")


def _print_finding(finding: str, level: str, rules: dict[str, Any] | None) -> None:
    from napari_ibd.evaluation.metrics import METRICS

    if not rules:
        print(f"{finding}: there is no labelled {level} to test on.")
        return
    print(f"{finding}, by {level}: {case_counts(rules['chosen'])}")
    print(f"  {'':19}{'chosen rule':24}published rule")
    for metric, name in METRICS.items():
        chosen, published = (metric_cell(rules[rule][metric]) for rule in ("chosen", "published"))
        print(f"  {name:19}{chosen:24}{published}")
