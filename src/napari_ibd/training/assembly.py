"""Making a model of trained networks: its choices, its Grad-CAM scale and its history."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_ibd.core.values import Reporter
from napari_ibd.inference.engine import Engine
from napari_ibd.models.config import Finding, Training
from napari_ibd.models.encoders import with_heads
from napari_ibd.models.model import Model
from napari_ibd.models.summary import Summary
from napari_ibd.study.cohort.cohort import Cohort
from napari_ibd.study.cohort.values import EXCLUDED
from napari_ibd.training.cam_scale import SAMPLE, cam_scale
from napari_ibd.training.examples import Examples
from napari_ibd.training.fits import Fit, Fitter
from napari_ibd.training.folds import Fold, Plan
from napari_ibd.training.guard import TINT_SAMPLE, guarded, sample_of, summarise
from napari_ibd.training.recipes import Recipe
from napari_ibd.training.run import Validation
from napari_ibd.training.streams import Tick, side_by_side


def describe(
    recipe: Recipe,
    plan: Plan,
    cohort: Cohort,
    examples: Examples,
    fold: Fold,
    fits: Sequence[Fit],
    validation: Validation,
) -> Training:
    """What the model of this fold learned from, with no name or path that a reader could use."""
    patches = pd.concat(examples.tables.values())
    patches = patches[patches["patient"].isin([*fold.train, *fold.validation])]
    corrections = {
        "rated patches": patches.index[patches["source"].str.endswith("rating")].nunique(),
        "excluded patches": patches.index[patches["source"] == EXCLUDED].nunique(),
    }
    patches = patches[~patches.index.duplicated()]
    names = set(patches["slide"])
    slides = [slide for slide in cohort.slides if slide.name in names]
    training = Training(
        recipe=recipe.name,
        synthetic=any(slide.synthetic for slide in slides),
        sites=tuple(sorted({slide.site for slide in slides} - {""})),
        counts={
            "patients": patches["patient"].nunique(),
            "slides": len(slides),
            "sections": patches.groupby(["slide", "section"]).ngroups,
            "patches": len(patches),
        }
        | {name: count for name, count in corrections.items() if count},
        settings=_settings(recipe, examples)
        | asdict(plan)
        | {"sensitivity": validation.sensitivity},
        epochs={fit.finding: fit.course.kept for fit in fits if fit.course.kept},
        metrics=validation.assessment.summary() if validation.assessment else {},
    )
    return training.having_seen(set(patches["patient"]), {slide.fingerprint for slide in slides})


def _settings(recipe: Recipe, examples: Examples) -> dict[str, Any]:
    settings = recipe.model_dump() | examples.feed.model_dump(include={"mpp", "padding"})
    if "encoder" in settings:
        folder = Path(settings["encoder"].removeprefix("local-dir:"))
        settings["encoder"] = folder.resolve().name if folder.is_dir() else settings["encoder"]
    return settings


def assemble(
    fitter: Fitter,
    fits: Sequence[Fit],
    validation: Validation,
    cohort: Cohort,
    examples: Examples,
    training: Training,
    progress: Reporter,
) -> Model:
    """`fits` has one for each finding."""
    findings = [_finding(fit.finding, validation, cohort) for fit in fits]
    model = _joined(fitter, fits, findings)
    engine = Engine([model], fitter.device)
    tasks = [partial(cam_scale, engine, model, examples, finding) for finding in findings]
    scales = side_by_side(tasks, "Scaling Grad-CAM", 2 * SAMPLE * len(tasks), progress)
    findings = [
        f.model_copy(update={"cam_scale": s}) for f, s in zip(findings, scales, strict=True)
    ]
    model = _joined(fitter, fits, findings)
    name = "-".join([fitter.recipe.name, *model.findings])
    config = model.config.model_copy(update={"name": name, "training": training})
    return replace(model, config=config)


def add_guard(
    model: Model, fitter: Fitter, examples: Examples, fold: Fold, progress: Reporter
) -> Model:
    patients = [*fold.train, *fold.validation]
    sample = sample_of(table[table["patient"].isin(patients)] for table in examples.tables.values())

    def summary(tick: Tick) -> Summary:
        return summarise(
            np.concatenate([*fitter.embeddings(model.networks, sample.index, tick)]), sample
        )

    [found] = side_by_side([summary], "Summarising the tissue", 1, progress)
    return guarded(model, found, examples.pixels[sample.index[:TINT_SAMPLE]])


def _finding(name: str, validation: Validation, cohort: Cohort) -> Finding:
    calibration, rule = validation.final_choice(name)
    negative = cohort.negatives.get(name.casefold()) or f"not {name}"
    return Finding(name=name, calibration=calibration, rule=rule, negative=negative)


def _joined(fitter: Fitter, fits: Sequence[Fit], findings: Sequence[Finding]) -> Model:
    trained, base = [fit.trained for fit in fits], fitter.base.config
    if fitter.recipe.frozen:
        return with_heads(fitter.base, trained, findings)
    networks = tuple(base.networks[0].model_copy(update={"findings": (f,)}) for f in findings)
    return Model(base.model_copy(update={"networks": networks}), trained)
