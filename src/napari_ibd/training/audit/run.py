"""From a cohort to its audit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from napari_ibd.core.errors import CohortError
from napari_ibd.core.values import Progress, Reporter
from napari_ibd.core.words import counted
from napari_ibd.models.devices import choose_device
from napari_ibd.study.cohort.cohort import Cohort
from napari_ibd.study.cohort.read import CohortSource, read_cohort
from napari_ibd.training.audit.design import WORDS, Design
from napari_ibd.training.audit.experiment import MOST_PATCHES, Experiment
from napari_ibd.training.audit.looks import histograms, maps
from napari_ibd.training.audit.outcome import Audit
from napari_ibd.training.audit.treatments import NONE, chosen
from napari_ibd.training.folds import Plan
from napari_ibd.training.recipes import make_recipe
from napari_ibd.training.train import base_model, labelled

UNTREATED = {"guard": False, "stain": None, "remedies": None}


def run_audit(
    source: CohortSource,
    finding: str,
    treatments: Sequence[str],
    stain: str,
    fine_tune: bool,
    seed: int,
    settings: Mapping[str, Any],
    device: str | None,
    progress: Reporter,
) -> Audit:
    names, where = chosen(treatments), choose_device(device)
    Plan(seed=seed)
    make_recipe("linear", {"stain": stain})
    own = {"jitter": 0, "hue": 0} if fine_tune else {}
    recipe = make_recipe("resnet18" if fine_tune else "linear", own | dict(settings) | UNTREATED)
    cohort, notes = _placed(labelled(read_cohort(source, [finding], progress=progress)))
    experiment = Experiment(
        cohort, recipe, base_model(recipe, cohort), stain, where, seed, progress
    )
    design = experiment.design
    _check(design, cohort)
    notes += design.limits()
    if len(design.hospitals) == 1:
        names = [NONE]
    if fine_tune and "erase" in names:
        names.remove("erase")
        notes.append("Erasing needs a frozen encoder, so it is left out of fine-tuning.")
    if not fine_tune and len(design.patches) == MOST_PATCHES:
        notes.append(f"It ran on a sample of {MOST_PATCHES:,} patches.")

    probes, transfers = {}, {}
    for done, name in enumerate(names):
        progress(Progress("Treatments", done, len(names)))
        probes[name], transfers[name] = experiment.run(name)
    looks = (
        histograms(experiment),
        maps(experiment, erased="erase" in names and design.erasable),
    )
    progress(Progress("Treatments", len(names), len(names)))
    synthetic = any(slide.synthetic for slide in cohort.slides)
    return Audit(
        cohort.findings[0], design, probes, transfers, *looks, notes, stain, fine_tune, synthetic
    )


def _placed(cohort: Cohort) -> tuple[Cohort, list[str]]:
    """Without the slides that name no hospital, unless none does."""
    slides = [slide for slide in cohort.slides if slide.hospital] or cohort.slides
    lost = len(cohort.slides) - len(slides)
    return replace(cohort, slides=slides), [
        f"Left out {counted(lost, 'file')} with no hospital."
    ] * bool(lost)


def _check(design: Design, cohort: Cohort) -> None:
    patients = design.patches.groupby("train")["patient"].nunique()
    if len(design.hospitals) < 2 and min(patients.get(value, 0) for value in WORDS) < 2:
        raise CohortError(
            f"{cohort.source}: nothing can be measured, as it has one hospital only, and under two "
            f"patients with a yes or with a no for {cohort.findings[0]}. Add patients."
        )
