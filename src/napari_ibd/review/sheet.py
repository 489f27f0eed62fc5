"""A slide's result with its ratings laid over it: the model's calls beside the reviewed ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from napari_ibd.core.values import Array
from napari_ibd.inference.aggregation import NO, NOT_ASSESSED, UNFAMILIAR, YES, Verdict, aggregate
from napari_ibd.inference.result import Result
from napari_ibd.study.cohort import regions
from napari_ibd.study.cohort.regions import NUMBERS, Regions
from napari_ibd.study.ratings import ARTIFACT, Rating

UNSURE, EXCLUDED, UNRATED = "unsure", "excluded", ""


@dataclass(frozen=True)
class Reviewed:
    """A section, for one finding."""

    model: Verdict | None
    rating: str
    """What a person said of the section as a whole, or of its slide where that settles it."""
    rated: int
    """How many of its patches were rated or excluded."""
    positive: int
    patches: int
    call: str
    """UNRATED where nobody has said anything that bears on it."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """The newest rating counts, whoever made it. Blind ones are for agreement, and stay out."""

    result: Result
    ratings: Sequence[Rating]
    _marks: dict[str, Array] = field(default_factory=dict, init=False)

    @cached_property
    def findings(self) -> list[str]:
        rated = [rating.finding for rating in self._open if rating.finding != ARTIFACT]
        return list(dict.fromkeys([*self.result.findings, *rated]))

    def patches(self, finding: str) -> Array:
        """For each patch of the finding's grid: yes, no, unsure, excluded or UNRATED."""
        if finding not in self._marks:
            numbers = self._on_grid(finding, finding)
            marks = np.select([numbers == n for n in NUMBERS.values()], list(NUMBERS), UNRATED)
            excluded = self._on_grid(ARTIFACT, finding) == regions.YES
            self._marks[finding] = np.where(excluded, EXCLUDED, marks)
        return self._marks[finding]

    def slide(self, finding: str) -> str:
        return next((str(rating.value) for rating in self._of(finding, "slide")[::-1]), UNRATED)

    def sections(self, finding: str) -> list[Reviewed]:
        result, count = self.result, int(self.result.tissue.section_of.max())
        numbers, patches = list(range(1, count + 1)), result.grid_of(finding)
        scored = finding in result.findings
        verdicts = result.verdicts(finding, "section", numbers) if scored else [None] * count
        section, marks = patches.table["section"].to_numpy(), self.patches(finding)
        counted = (marks != UNRATED) & (section > 0)
        counted[patches.kept] = True
        ratings = self._section_ratings(finding, count)
        return [
            self._review(finding, verdict, rating, counted & (section == number))
            for number, verdict, rating in zip(numbers, verdicts, ratings, strict=True)
        ]

    def _review(self, finding: str, model: Verdict | None, rating: str, own: Array) -> Reviewed:
        marks = self.patches(finding)[own]
        rated, positive, call = int((marks != UNRATED).sum()), int((marks == YES).sum()), UNRATED
        if model and model.call != NOT_ASSESSED:
            corrected = self._corrected(finding, own)
            settled = rated and corrected.call != UNFAMILIAR
            positive, call = corrected.above, corrected.call if settled else UNRATED
        elif rated and np.isin(marks, (NO, EXCLUDED)).all():
            call = NO if (marks == NO).any() else NOT_ASSESSED
        # A person who has seen the finding outranks any vote among patches.
        call = rating or (YES if (marks == YES).any() else call)
        return Reviewed(model, rating, rated, positive, int((marks != EXCLUDED).sum()), call)

    def _corrected(self, finding: str, own: Array) -> Verdict:
        result, marks = self.result, self.patches(finding)[own]
        said = [marks == YES, marks == NO, marks == EXCLUDED]
        logits = np.select(said, [30, -30, np.nan], result.logits(finding)[own])
        attention = np.nan_to_num(result.scores_of(finding).by_patch("attention", finding)[own])
        unfamiliar = result.scores_of(finding).unfamiliar[own] & ~np.any(said, 0)
        return aggregate(result.rule(finding), logits, attention, unfamiliar)

    def _section_ratings(self, finding: str, count: int) -> list[str]:
        whole, rated = self.slide(finding), self._by_section(finding)
        handed_down = whole if whole == NO or count == 1 else UNRATED
        artifacts, spoiled = self._by_section(ARTIFACT), self.slide(ARTIFACT)
        return [
            EXCLUDED
            if artifacts.get(number, UNRATED if number in rated else spoiled) == YES
            else rated.get(number, handed_down)
            for number in range(1, count + 1)
        ]

    def _by_section(self, finding: str) -> dict[int | None, str]:
        return {
            rating.section(self.result.tissue.outlines): str(rating.value)
            for rating in self._of(finding, "section")
        }

    def _on_grid(self, finding: str, grid_of: str) -> Array:
        patches = self.result.grid_of(grid_of)
        answers = [
            (rating.geometry, NUMBERS[rating.value])
            for rating in self._of(finding, "patch")
            if rating.value in NUMBERS
        ]
        if not answers:
            return np.full(len(patches.table), regions.SILENT)
        return Regions(patches.boxes(), self.result.tissue).verdicts(answers)

    def _of(self, finding: str, scope: str) -> list[Rating]:
        return [r for r in self._open if (r.finding, r.scope) == (finding, scope)]

    @cached_property
    def _open(self) -> list[Rating]:
        return [rating for rating in self.ratings if not rating.blind]
