from pathlib import Path
from typing import Annotated, Any

from typer import Option

from napari_ibd.cli.console import metric_cell, print_json, progress_bars, tell
from napari_ibd.cli.options import CohortPath, DeviceName, Encoder, Json, Mapping, Mpp, Settings


def train(
    cohort: CohortPath,
    recipe: Annotated[str, Option(help="section-cnn, resnet18, linear or attention.")],
    finding: Annotated[list[str], Option(help="What to predict; may be repeated.")],
    out: Annotated[Path, Option(help="The model's folder.")],
    folds: Annotated[int, Option(help="By patient. 0 fits once, and tests nothing.")] = 5,
    split: Annotated[
        float | None, Option(help="In place of folds: fit once, and test on this share.")
    ] = None,
    by_hospital: Annotated[bool, Option("--by-hospital", help="A fold for each hospital.")] = False,
    stain: Annotated[
        str | None, Option(help="Normalise it: reinhard, macenko or vahadane.")
    ] = None,
    remedy: Annotated[
        list[str] | None,
        Option(help="Against learning the hospital: augment, balance, erase, jitter or crop."),
    ] = None,
    epochs: Annotated[int | None, Option(help="At most. The recipe's own by default.")] = None,
    seed: Annotated[int, Option(help="The same seed repeats a run.")] = 0,
    sensitivity: Annotated[
        float | None, Option(help="Choose the rule and threshold to reach it, such as 0.95.")
    ] = None,
    encoder: Encoder = None,
    size: Annotated[int | None, Option(help="A patch's side in pixels.")] = None,
    setting: Settings = None,
    mapping: Mapping = None,
    mpp: Mpp = None,
    device: DeviceName = None,
    as_json: Json = False,
) -> None:
    """Cross-validate a recipe by patient, then fit a model on everyone."""
    import napari_ibd as ibd
    from napari_ibd.models.model import REPORT
    from napari_ibd.reports.training import write_training_report
    from napari_ibd.study.cohort.read import read_cohort
    from napari_ibd.training.recipes import make_recipe, parse_settings

    settings: dict[str, Any] = {"epochs": epochs, "encoder": encoder, "size": size}
    settings |= {"stain": stain, "remedies": remedy} | parse_settings(setting or [])
    make_recipe(recipe, settings)
    plan: dict[str, Any] = {"folds": folds, "split": split, "seed": seed, "out": out}
    with progress_bars() as progress:
        read = read_cohort(cohort, finding, mapping=mapping or (), mpp=mpp, progress=progress)
        tell(read.summary())
        model = ibd.train(
            read,
            recipe,
            finding,
            by_hospital=by_hospital,
            sensitivity=sensitivity,
            settings=settings,
            device=device,
            progress=progress,
            report=write_training_report,
            **plan,
        )
    assert model.config.training
    metrics = model.config.training.metrics
    if as_json:
        print_json(metrics)
    else:
        _print_metrics(metrics)
    counts = model.config.training.counts.items()
    tell(f"Learned from: {', '.join(f'{count} {name}' for name, count in counts)}.")
    page = f"Report: {out / REPORT}" if metrics else "No patient was tested, so it has no figures."
    tell(f"Saved {out}. {page}")


def _print_metrics(summary: dict[str, Any]) -> None:
    shown = ("auc", "sensitivity", "specificity")
    for finding, levels in summary.items():
        print(
            f"{finding:32}{'n':>7}{'unfamiliar':>12}  "
            + "".join(f"{name:23}" for name in shown).rstrip()
        )
        for level, rules in levels.items():
            for rule, figures in rules.items():
                cells = "".join(f"{metric_cell(figures[name]):23}" for name in shown)
                counts = f"{figures['cases']:7}{figures['unfamiliar']:12}"
                print(f"  {level:9}{rule + ' rule':21}{counts}  {cells}".rstrip())
