"""The cohort's labels and the model's calls, each as one more rater."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import shapely

from napari_ibd.core.values import Array
from napari_ibd.evaluation.agreement import MISSING
from napari_ibd.inference.aggregation import NO, NOT_ASSESSED, YES
from napari_ibd.inference.result import Result
from napari_ibd.study.cohort import regions
from napari_ibd.study.cohort.cohort import CohortSlide
from napari_ibd.study.cohort.stored import LABEL, section_labels
from napari_ibd.study.cohort.values import values
from napari_ibd.study.ratings import Target
from napari_ibd.study.study import Study

SAME_OVERLAP = 0.8
_WORDS = {regions.YES: YES, regions.NO: NO}


def same_region(region: shapely.Geometry, among: Sequence[shapely.Geometry] | Array) -> int | None:
    """The index of the shape that is this region, give or take its edge."""
    shared = shapely.area(shapely.intersection(region, among))
    overlap = shared / (region.area + shapely.area(among) - shared)
    return int(overlap.argmax()) if (overlap > SAME_OVERLAP).any() else None


class Labels:
    """Ask for one slide after another: only the last is kept in memory."""

    caveat = ""
    lacking = "a label. Keep a cohort in the study that labels these slides or sections."

    def __init__(self, study: Study) -> None:
        self._study, self._sections = study, section_labels(study)
        self._labelled = lru_cache(maxsize=1)(self._load)

    def answer(self, finding: str, item: Target) -> str:
        if item.scope == "patch" or not (labelled := self._labelled(item.slide)):
            return MISSING
        slide, result = labelled
        patches = result.scores[0].patches
        truth = values(slide, finding, result.tissue, patches)[f"{item.scope}_truth"]
        if item.scope == "section":
            index = same_region(item.polygon, result.tissue.outlines)
            truth = truth[:0] if index is None else truth[patches.table["section"] == index + 1]
        return _WORDS.get(truth.max(), MISSING)

    def _load(self, fingerprint: str) -> tuple[CohortSlide, Result] | None:
        if not (kept := self._study.journal.values(LABEL, fingerprint)):
            return None
        entry = self._study.register.get(fingerprint)
        if not (result := self._study.result(entry)):
            from napari_ibd.pipeline.analysis import predict

            measured = predict(entry.open(), [])
            result = self._study.as_result(entry, measured.tissue, measured.scores)
        slide = CohortSlide(
            entry.name,
            entry.path,
            fingerprint,
            result.tissue.frame.mpp,
            labels={name: own["slide"] for name, own in kept.items() if own["slide"] is not None},
            section_labels=tuple(self._sections[fingerprint]),
        )
        return slide, result


class Calls:
    """Ask for one slide after another: only the last is kept in memory."""

    caveat = "Patients whom the model was trained on count as missing."
    lacking = "a call on a patient who is new to the model. Analyse the slides with a model."

    def __init__(self, study: Study) -> None:
        self._result = lru_cache(maxsize=1)(study.result)

    def answer(self, finding: str, item: Target) -> str:
        result = self._result(item.slide)
        if not result or finding not in result.findings:
            return MISSING
        if result.withheld(finding) or result.was_seen(finding):
            return MISSING
        call = result.call(finding).call if item.scope == "slide" else _call(result, finding, item)
        return call if call in (YES, NO) else MISSING


def _call(result: Result, finding: str, item: Target) -> str:
    if item.scope == "section":
        shapes = np.array(result.tissue.outlines, object)
        calls = result.sections[f"{finding}_call"].to_numpy()
    else:
        scored = (calls := result.patch_calls(finding)) != NOT_ASSESSED
        shapes, calls = result.grid_of(finding).boxes(scored), calls[scored]
    index = same_region(item.polygon, shapes)
    return MISSING if index is None else str(calls[index])


REFERENCES: dict[str, type[Labels | Calls]] = {"labels": Labels, "model": Calls}
