"""Testing a model on a cohort."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd

from napari_ibd.core.errors import CohortError
from napari_ibd.core.values import AnyPath, Progress, Reporter, silent
from napari_ibd.core.words import counted
from napari_ibd.evaluation.assessment import Assessment, assess, check_level
from napari_ibd.evaluation.metrics import METRICS
from napari_ibd.inference.limits import withheld
from napari_ibd.models.config import ModelConfig
from napari_ibd.models.model import Model, load_model
from napari_ibd.models.network import joined
from napari_ibd.pipeline.analysis import Analysis
from napari_ibd.study.cohort.cohort import Cohort, CohortSlide
from napari_ibd.study.cohort.read import CohortSource, read_cohort
from napari_ibd.training.cache import BLOCK
from napari_ibd.training.examples import patch_table, read_images

TRAINED_ON = "the model was trained on their patients"


@dataclass(frozen=True, eq=False)
class Evaluation:
    findings: list[str]
    assessment: Assessment | None
    """None where nothing was left to test on."""
    withheld: int
    """How many patients were left out."""
    notes: list[str]

    def figures(self, level: str = "section") -> dict[str, Any]:
        check_level(level)
        undefined = {finding: dict.fromkeys([*METRICS, "unfamiliar"]) for finding in self.findings}
        measured = self.assessment.figures(level) if self.assessment else {}
        return undefined | measured | {"withheld": self.withheld}


def evaluate(
    cohort: CohortSource,
    model: Model | AnyPath,
    level: str = "section",
    *,
    device: str | None = None,
    progress: Reporter = silent,
) -> dict[str, Any]:
    """{finding: {metric: number or None}}, and how many patients were `withheld`.

    Those are the patients whom the model trained on, or on whose slides it makes no call.
    Beside the metrics, `unfamiliar` counts the cases that the guard marks.
    """
    check_level(level)
    return run_evaluation(cohort, model, device, progress).figures(level)


def run_evaluation(
    source: CohortSource, model: Model | AnyPath, device: str | None, progress: Reporter
) -> Evaluation:
    model = model if isinstance(model, Model) else load_model(model)
    cohort = read_cohort(source, progress=progress)
    known = {finding.casefold() for finding in cohort.findings}
    if not (findings := [f for f in model.findings if f.casefold() in known]):
        raise CohortError(
            f"{cohort.source}: has no label for {' or '.join(model.findings)}. "
            "Add such a column, or map one with --map."
        )
    reasons = _reasons(cohort, model.config)
    slides = [slide for slide, reason in zip(cohort.slides, reasons, strict=True) if not reason]
    tables = list(_predictions(slides, findings, Analysis([model], device, cam=False), progress))
    left_out = {slide.patient for slide in cohort.slides} - {slide.patient for slide in slides}
    notes = [f"Left out {counted(n, 'file')}: {why}." for why, n in Counter(reasons).items() if why]
    return Evaluation(model.findings, _assess(tables, model.config), len(left_out), notes)


def _reasons(cohort: Cohort, model: ModelConfig) -> list[str]:
    """Why each slide is left out, or "". One slide seen in training rules out its patient."""
    training = model.training
    seen = {s.patient for s in cohort.slides if training and training.saw(s.patient, s.fingerprint)}
    limits = [withheld(model, synthetic=s.synthetic, mpp=s.mpp, site=s.site) for s in cohort.slides]
    return [
        TRAINED_ON if slide.patient in seen else limit and f"the model makes no call, as {limit}"
        for slide, limit in zip(cohort.slides, limits, strict=True)
    ]


def _assess(tables: list[pd.DataFrame], model: ModelConfig) -> Assessment | None:
    if not tables:
        return None
    predictions = pd.concat(tables, ignore_index=True).assign(fold=1)
    return assess(predictions, {(f.name, 1): (f.calibration, f.rule) for f in model.findings})


def _predictions(
    slides: Sequence[CohortSlide], findings: list[str], analysis: Analysis, progress: Reporter
) -> Iterator[pd.DataFrame]:
    images = [slide for slide in slides if slide.kind == "patch"]
    whole = [(slide,) for slide in slides if slide.kind == "slide"]
    done = 0
    for block in (*whole, *batched(images, BLOCK, strict=False)):
        progress(Progress("Slides", done, len(slides)))
        if block[0].kind == "patch":
            yield from _of_images(block, findings, analysis)
        else:
            yield from _of_slide(block[0], findings, analysis, progress)
        done += len(block)
    progress(Progress("Slides", done, done))


def _of_slide(
    slide: CohortSlide, findings: list[str], analysis: Analysis, progress: Reporter
) -> Iterator[pd.DataFrame]:
    result = analysis.run(slide.open(), progress=progress)
    (scores,) = result.scores
    tissue = slide.edits.tissue(result.tissue)
    scores = replace(scores, patches=slide.edits.patches(scores.patches, tissue))
    for finding in findings:
        table = patch_table(slide, finding, tissue, scores.patches)
        logit, attention = (scores.by_patch(kind, finding) for kind in ("logits", "attention"))
        table = table.assign(logit=logit, attention=attention, unfamiliar=scores.unfamiliar)
        yield table.dropna(subset="logit")


def _of_images(
    images: Sequence[CohortSlide], findings: list[str], analysis: Analysis
) -> Iterator[pd.DataFrame]:
    (model,) = analysis.models
    outputs = analysis.engine.run(model, read_images(images, model.config.feed))
    unfamiliar = model.summary.distance(joined(outputs)) > 1 if model.summary else False
    for network, answers in zip(model.config.networks, outputs, strict=True):
        for column, finding in enumerate(network.findings):
            if finding.name in findings:
                table = pd.concat([patch_table(image, finding.name) for image in images])
                table = table.assign(unfamiliar=unfamiliar)
                attention = np.nan if answers.attention is None else answers.attention[:, column]
                yield table.assign(logit=answers.logits[:, column], attention=attention)
