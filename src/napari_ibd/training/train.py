"""From a cohort to a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from shutil import rmtree
from typing import Any

import pandas as pd

from napari_ibd.core.errors import CohortError, ModelError
from napari_ibd.core.files import whole
from napari_ibd.core.values import AnyPath, Reporter, silent
from napari_ibd.evaluation.rules import check_sensitivity
from napari_ibd.inference.limits import MOST_ENLARGEMENT
from napari_ibd.models.config import Feed
from napari_ibd.models.devices import choose_device
from napari_ibd.models.encoders import load_encoder
from napari_ibd.models.model import Model, check_destination, new_model
from napari_ibd.models.resnet import ResNet18
from napari_ibd.models.section_cnn import SectionCNN
from napari_ibd.study.cohort.cohort import Cohort
from napari_ibd.study.cohort.read import CohortSource, read_cohort
from napari_ibd.training.assembly import add_guard, assemble, describe
from napari_ibd.training.examples import cut_examples, feed_for
from napari_ibd.training.fits import Fitter
from napari_ibd.training.folds import Fold, Plan
from napari_ibd.training.recipes import Recipe, make_recipe
from napari_ibd.training.remedies import check_comparable, check_hospitals
from napari_ibd.training.run import ReportWriter, Validation, save_run


def train(
    cohort: CohortSource,
    recipe: str,
    findings: Sequence[str] = (),
    *,
    out: AnyPath | None = None,
    folds: int = 5,
    split: float | None = None,
    by_hospital: bool = False,
    stain: str | None = None,
    remedies: Sequence[str] = (),
    epochs: int | None = None,
    seed: int = 0,
    sensitivity: float | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str | None = None,
    progress: Reporter = silent,
    report: ReportWriter | None = None,
) -> Model:
    """Cross-validate a recipe by patient, then fit it on everyone.

    With no `folds` it fits once, and with a `split` it tests that one fit on such a share of the
    patients. `by_hospital` makes a fold of each hospital. `settings` replace the recipe's own.
    `out` gets the model, the test patients' predictions, and the page that `report` writes.
    A run that was stopped resumes.
    """
    named = {"epochs": epochs, "stain": stain, "remedies": remedies}
    method = make_recipe(recipe, named | dict(settings or {}))
    plan, where = Plan(folds, split, method.validation, seed, by_hospital), choose_device(device)
    check_sensitivity(sensitivity)
    _check_folder(out)
    cohort = labelled(read_cohort(cohort, findings, progress=progress))
    if by_hospital or method.compares_hospitals:
        check_hospitals(cohort)
    plan.check(cohort)
    base = base_model(method, cohort)
    examples = cut_examples(cohort, base.config.feed, progress)
    dealt = plan.deal(pd.concat(examples.tables.values(), ignore_index=True), cohort)
    if method.compares_hospitals:
        check_comparable(cohort, examples.tables.values(), dealt)
    fitter = Fitter.of(method, base, examples, where, seed, progress)

    most = dict.fromkeys(cohort.findings, getattr(method, "epochs", 1))
    stage = f"Training {len(dealt)} folds" if plan.cross_validates else "Training"
    fits = fitter.fit(dealt, most, f"{stage} on {where.label}", progress)
    validation, fold = Validation(fits, sensitivity, seed), dealt[0]
    if plan.cross_validates:
        fold = Fold(0, (*fold.train, *fold.validation, *fold.test))
        median = {finding: validation.median_epoch(finding) for finding in cohort.findings}
        fits = fitter.fit([fold], median, "Training on everyone", progress)

    training = describe(method, plan, cohort, examples, fold, fits, validation)
    model = assemble(fitter, fits, validation, cohort, examples, training, progress)
    if method.guard:
        model = add_guard(model, fitter, examples, fold, progress)
    if out is not None:
        save_run(Path(out), model, validation, report)
    rmtree(fitter.checkpoints, ignore_errors=True)
    return model


def _check_folder(out: AnyPath | None) -> None:
    if out is not None:
        check_destination(Path(out))
        check_writable(Path(out))


def check_writable(path: Path) -> None:
    """Find out now, and not after hours, that nothing can be saved there."""
    with whole(trial := path.resolve().with_name(f".trial-{path.name}")) as draft:
        draft.touch()
    trial.unlink()


def labelled(cohort: Cohort) -> Cohort:
    findings = list({finding.casefold(): finding for finding in cohort.findings}.values())
    if not findings:
        raise CohortError(f"{cohort.source}: has no finding. Add a column of yes and no.")
    slides = [slide for slide in cohort.slides if slide.labelled() or slide.ratings]
    return replace(cohort, findings=findings, slides=slides)


def base_model(recipe: Recipe, cohort: Cohort) -> Model:
    """What learning starts from, with the feed that this cohort gives it."""
    feed = (ResNet18 if recipe.name == "resnet18" else SectionCNN).FEED
    changes = recipe.model_dump(include=set(Feed.model_fields))
    feed = feed_for(cohort, feed.model_copy(update=changes))
    for slide in cohort.slides:
        if slide.kind == "slide" and slide.mpp > feed.mpp * MOST_ENLARGEMENT:
            raise CohortError(
                f"{slide.path}: has only {slide.mpp:.2g} µm/px, and {recipe.name} reads at "
                f"{feed.mpp:.2g}. Leave it out, or use --set mpp={slide.mpp:.2g}."
            )
    if not (encoder := getattr(recipe, "encoder", "")):
        model = new_model(recipe.name, ["none"])
        return replace(model, config=model.config.model_copy(update={"feed": feed}))
    model = load_encoder(encoder, feed)
    if not recipe.frozen and model.config.networks[0].architecture != recipe.name:
        raise ModelError(f"{encoder}: not a ResNet18. Use it with the linear or attention recipe.")
    return model
