"""Which value trains, and which is the truth to test against."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, reduce

import numpy as np
import pandas as pd
import shapely

from napari_ibd.core.values import Array
from napari_ibd.study.cohort.cohort import CohortSlide
from napari_ibd.study.cohort.labels import ABNORMAL, KINDS_OF_ABNORMAL
from napari_ibd.study.cohort.regions import DOUBT, NO, NUMBERS, SILENT, YES, Answer, Regions
from napari_ibd.study.ratings import ARTIFACT, CONSENSUS
from napari_ibd.tissue.grid import Patches
from napari_ibd.tissue.tissue import Tissue

EXCLUDED = "excluded"
"""The source of a patch that trains nothing, as it is an artifact. It is still tested."""


def values(
    slide: CohortSlide, finding: str, tissue: Tissue | None, patches: Patches | None
) -> pd.DataFrame:
    """`train`, `source`, `section_truth` and `slide_truth` for each row of `patches.table`.

    A ready-cut image has no tissue or patches, and is one row. Values are 1, 0 or NaN.
    Where raters differ or are unsure nothing trains, and the truth is the label: dropping the
    hard cases from a test would flatter the model. A grade is not a yes or no, and is not used.
    """
    evidence = _Evidence(slide, finding.casefold(), tissue, patches)
    train, source = evidence.training()
    sections, whole = evidence.truth()
    columns = {"section_truth": evidence.by_patch(sections), "slide_truth": whole}
    index = patches.table.index if patches else None
    return pd.DataFrame({"train": train, **columns, "source": source}, index)


class _Evidence:
    """What labels and ratings say of one slide. Arrays run over its patches or its sections."""

    def __init__(
        self, slide: CohortSlide, finding: str, tissue: Tissue | None, patches: Patches | None
    ) -> None:
        self.slide, self.finding, self.tissue, self.patches = slide, finding, tissue, patches
        self.count = int(tissue.section_of.max()) if tissue else 1
        self.section_of = patches.table["section"].to_numpy() if patches else np.ones(1, int)

    def by_patch(self, sections: Array) -> Array:
        return np.asarray(np.append(SILENT, sections)[self.section_of])

    def training(self) -> tuple[Array, Array]:
        rated = self._rated("slide")
        ranked = [
            ("section rating", self._rated("section")),
            ("slide rating", self._handed_down(rated)),
            ("section label", self.section_labels),
            ("slide rating", rated.repeat(self.count)),
            ("slide label", self.slide_label.repeat(self.count)),
        ]
        names = np.array(["patch rating", *(name for name, _ in ranked)])
        said = np.stack([self._rated("patch"), *(self.by_patch(level) for _, level in ranked)])
        train = _sure(_first(*said))
        if self.slide.kind == "patch":
            names[-1] = "section label"
        source = np.where(np.isnan(train), "", names[np.isnan(said).argmin(axis=0)])
        excluded = self._excluded()
        return np.where(excluded, SILENT, train), np.where(excluded, EXCLUDED, source)

    def _excluded(self) -> Array:
        """The patches that any rater marked as an artifact, or their section or slide."""
        if self.finding == ARTIFACT or all(r.finding != ARTIFACT for r in self.slide.ratings):
            return np.zeros(len(self.section_of), bool)
        marks = _Evidence(self.slide, ARTIFACT, self.tissue, self.patches)
        wider = _first(marks._rated("section"), marks._rated("slide").repeat(self.count))
        return np.asarray(_first(marks._rated("patch"), self.by_patch(wider)) > NO)

    def truth(self) -> tuple[Array, float]:
        rated = _sure(self._rated("slide", blind=True))
        whole = _first(rated, self.slide_label)
        sections = _first(
            _sure(self._rated("section", blind=True)),
            self._handed_down(rated),
            self.section_labels,
            self._handed_down(whole),
        )
        if (sections == YES).any():
            return sections, YES
        all_no = self.count and (sections == NO).all()
        return sections, NO if all_no and np.isnan(whole[0]) else float(whole[0])

    @cached_property
    def slide_label(self) -> Array:
        return self._implied(lambda name: np.array([self.slide.labels.get(name, SILENT)], float))

    @cached_property
    def section_labels(self) -> Array:
        return self._implied(self._section_labels)

    def _section_labels(self, finding: str) -> Array:
        labels = [label for label in self.slide.section_labels if label.finding == finding]
        said = self._verdicts("section", [(x.outline, float(x.value)) for x in labels if x.outline])
        for label in labels:
            if not label.outline and label.number <= self.count:
                said[label.number - 1] = label.value
        return said

    def _handed_down(self, whole: Array) -> Array:
        """What a slide's value proves of each section."""
        return np.full(self.count, whole[0] if whole[0] == NO or self.count == 1 else SILENT)

    def _implied(self, said: Callable[[str], Array]) -> Array:
        """Not abnormal means not active, chronic or granuloma."""
        if self.finding not in KINDS_OF_ABNORMAL:
            return said(self.finding)
        return _first(said(self.finding), np.where(said(ABNORMAL) == NO, NO, SILENT))

    def _rated(self, scope: str, *, blind: bool = False) -> Array:
        """The consensus, or else what all raters who spoke agree on, or else doubt."""
        answers: defaultdict[str, defaultdict[str, list[Answer]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for rating in self.slide.ratings:
            if rating.scope == scope and rating.value in NUMBERS and rating.blind >= blind:
                answer = rating.geometry, NUMBERS[rating.value]
                answers[rating.rater][rating.finding.casefold()].append(answer)

        def opinion(rater: str) -> Array:
            return self._implied(lambda name: self._verdicts(scope, answers[rater][name]))

        consensus = opinion(CONSENSUS)
        opinions = [opinion(rater) for rater in answers]
        low, high = np.fmin.reduce(opinions), np.fmax.reduce(opinions)
        return _first(consensus, np.where(low < high, DOUBT, low))

    def _verdicts(self, scope: str, answers: list[Answer]) -> Array:
        if answers and scope != "slide" and self.tissue and self.patches:
            return (self._patches if scope == "patch" else self._sections).verdicts(answers)
        length = {"patch": len(self.section_of), "section": self.count, "slide": 1}[scope]
        return np.full(length, answers[-1][1] if answers else SILENT)

    @cached_property
    def _patches(self) -> Regions:
        assert self.tissue
        assert self.patches
        x, y, size = self.patches.table[["x", "y", "size"]].to_numpy().T
        return Regions(shapely.box(x, y, x + size, y + size), self.tissue)

    @cached_property
    def _sections(self) -> Regions:
        assert self.tissue
        return Regions(np.array(self.tissue.outlines, object), self.tissue)


def _first(*ranked: Array) -> Array:
    return reduce(lambda best, other: np.where(np.isnan(best), other, best), ranked)


def _sure(said: Array) -> Array:
    return np.where(said == DOUBT, SILENT, said)
