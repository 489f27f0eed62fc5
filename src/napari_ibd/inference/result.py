"""One slide under its models. Calls are derived here each time, never stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from napari_ibd.core.errors import IbdError
from napari_ibd.core.values import Array
from napari_ibd.core.words import counted
from napari_ibd.inference.aggregation import (
    NO,
    NOT_ASSESSED,
    UNFAMILIAR,
    YES,
    Tally,
    Verdict,
    aggregate,
    probability,
)
from napari_ibd.inference.heatmap import Cells, Heatmap, whole_pixels
from napari_ibd.inference.limits import guard_notes, looks_stuck, withheld
from napari_ibd.inference.scores import DAMAGED, Scores
from napari_ibd.models.config import Finding, Rule
from napari_ibd.tissue.grid import Patches
from napari_ibd.tissue.tissue import Tissue

SURE_LOGIT = 4
"""Without a Grad-CAM scale, full heat is a cell that would give this logit if all were alike."""


@dataclass(frozen=True, eq=False)
class Result:
    tissue: Tissue
    scores: Sequence[Scores]
    synthetic: bool = False
    site: str = ""
    rules: Mapping[str, Rule] = field(default_factory=dict)
    """By finding, where they differ from the model's own."""
    patient: str = ""
    fingerprint: str = ""

    def __repr__(self) -> str:
        return f"Result({len(self.tissue.sections)} sections, findings={self.findings})"

    @property
    def findings(self) -> list[str]:
        return list(dict.fromkeys(f.name for scores in self.scores for f in scores.findings))

    @cached_property
    def patches(self) -> pd.DataFrame:
        tables = [
            scores.patches.table.assign(
                unfamiliar=scores.unfamiliar,
                **{f"p_{f.name}": probability(self.logits(f.name)) for f in scores.findings},
            )
            for scores in self.scores
        ]
        for table, scores in zip(tables, self.scores, strict=True):
            table.insert(0, "model", scores.model.name if scores.model else "")
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def sections(self) -> pd.DataFrame:
        sections = self.tissue.sections
        return sections.assign(**self._columns("section", sections["section"].tolist()))

    @cached_property
    def fragments(self) -> pd.DataFrame:
        numbers = list(range(1, len(self.tissue.section_of)))
        places = {"section": self.tissue.section_of[1:], "fragment": numbers}
        return pd.DataFrame(places | self._columns("fragment", numbers))

    @property
    def notes(self) -> list[str]:
        """What the user should know about this result, a sentence each."""
        notes = [*self.tissue.flags.values(), *self.tissue.notes]
        for scores in self.scores:
            if lost := (scores.patches.table["excluded"] == DAMAGED).sum():
                notes.append(f"Damaged tiles kept {lost} of the patches from being scored.")
            if scores.model and (reason := self.withheld(scores.findings[0].name)):
                notes.append(f"No call from {scores.model.name}: {reason}.")
            elif scores.model:
                notes += guard_notes(scores)
            if note := scores.made.get("note"):
                notes.append(note)
            if scores.model and self.was_seen(scores.findings[0].name):
                notes.append(f"{scores.model.name} was trained on this patient: no test of it.")
        stuck = "Every patch scores alike for {}. Check the model's input range."
        return notes + [stuck.format(f) for f in self.findings if looks_stuck(self.logits(f))]

    def describe(self, separator: str = "; ") -> str:
        """The tissue, and the slide's call for each finding."""
        count, area = len(self.sections), self.sections["area_mm2"].sum()
        tissue = f"{counted(count, 'section')}, {area:.1f} mm²" if count else "no tissue"
        return separator.join([tissue, *(f"{name}: {self.call(name)}" for name in self.findings)])

    def call(self, finding: str) -> Tally:
        """The slide's call."""
        self.scores_of(finding)
        return Tally.of(self.sections[f"{finding}_call"])

    def rule(self, finding: str) -> Rule:
        own = self._finding(finding).rule
        chosen = self.rules.get(finding, own)
        # A study's rule can outlast the model that had attention.
        return own if chosen.kind == "attention" != own.kind else chosen

    def with_rule(self, finding: str, rule: Rule) -> Result:
        """The same scores under another rule or threshold. No network runs."""
        if rule.kind == "attention" and self._finding(finding).rule.kind != "attention":
            raise IbdError(f"The model of {finding} has no attention. Choose another rule.")
        self.scores_of(finding)
        return replace(self, rules={**self.rules, finding: rule})

    def withheld(self, finding: str) -> str:
        """Why no call is made on this slide, or "" where one is."""
        model = self.scores_of(finding).model
        assert model is not None
        return withheld(model, synthetic=self.synthetic, mpp=self.tissue.frame.mpp, site=self.site)

    def was_seen(self, finding: str) -> bool:
        """Whether the finding's model learned from this slide or its patient."""
        model = self.scores_of(finding).model
        return bool(model and model.training and model.training.saw(self.patient, self.fingerprint))

    def verdicts(self, finding: str, level: str, numbers: Sequence[int]) -> list[Verdict]:
        """For each of these sections or fragments."""
        scores, rule, logits = self.scores_of(finding), self.rule(finding), self.logits(finding)
        attention = scores.by_patch("attention", finding)
        groups = scores.patches.table[level].to_numpy()
        columns = logits, attention, scores.unfamiliar
        verdicts = [aggregate(rule, *(column[groups == n] for column in columns)) for n in numbers]
        if self.withheld(finding):
            return [replace(verdict, call=NOT_ASSESSED) for verdict in verdicts]
        return verdicts

    def patch_calls(self, finding: str) -> Array:
        """For every cell of the finding's grid."""
        p, limit = probability(self.logits(finding)), self.rule(finding).threshold
        cases = [self.scores_of(finding).unfamiliar, p > limit, p <= limit]
        return np.select(cases, [UNFAMILIAR, YES, NO], NOT_ASSESSED)

    def probability(self, finding: str) -> Heatmap:
        """Each patch's probability, as the mean where patches overlap."""
        scores = self.scores_of(finding)
        grid, values = scores.patches.grid, probability(self.logits(finding)[scores.numbers])
        return Heatmap(grid, scores.numbers, values.astype(np.float32), whole_pixels(grid))

    def has_cam(self, finding: str) -> bool:
        """False where patches were scored with `cam=False`."""
        scores = self.scores_of(finding)
        return scores.of("logits", finding) is None or scores.of("cam", finding) is not None

    def cam(self, finding: str, against: bool = False) -> Heatmap:
        """Grad-CAM for the finding, or against it. 1 is full heat, on every slide."""
        scores = self.scores_of(finding)
        assert scores.model is not None
        values, (_, network, _) = scores.of("cam", finding), scores.locate(finding)
        if not self.has_cam(finding):
            raise IbdError(f"There is no Grad-CAM for {finding}. Predict with cam=True.")
        if values is None:
            values = np.full((len(scores.numbers), 1, 1), np.nan, np.float32)
        size, grid = scores.model.feed.size, scores.patches.grid
        cells = Cells(network.cam_origin / size, network.cam_step / size)
        scale = self._finding(finding).cam_scale or SURE_LOGIT / values.shape[-1] ** 2
        pixels = 2 * max(round(grid.stride_um / grid.size_um / cells.step), 1)
        return Heatmap(grid, scores.numbers, values, pixels, cells, (-1 if against else 1) / scale)

    def grid_of(self, finding: str) -> Patches:
        """The patches of a finding's model, or the first grid for any other finding."""
        return (self.scores_of(finding) if finding in self.findings else self.scores[0]).patches

    def scores_of(self, finding: str) -> Scores:
        for scores in self.scores:
            if any(known.name == finding for known in scores.findings):
                return scores
        known = ", ".join(self.findings) or "none, as no model ran"
        raise IbdError(f"There is no finding {finding!r} in this result. It has: {known}.")

    def _finding(self, name: str) -> Finding:
        return next(finding for finding in self.scores_of(name).findings if finding.name == name)

    def logits(self, finding: str) -> Array:
        """Calibrated, for every cell of the finding's grid; NaN where not scored."""
        calibration = self._finding(finding).calibration
        return calibration(self.scores_of(finding).by_patch("logits", finding))

    def _columns(self, level: str, numbers: list[int]) -> dict[str, Any]:
        """How many patches each group keeps, on the first model's grid, and every finding."""
        first = self.scores[0].patches
        kept = first.table[level].to_numpy()[first.kept]
        columns: dict[str, Any] = {"patches": [int((kept == n).sum()) for n in numbers]}
        for finding in self.findings:
            verdicts = self.verdicts(finding, level, numbers)
            for figure in ("share", "score", "unfamiliar", "call"):
                columns[f"{finding}_{figure}"] = [getattr(v, figure) for v in verdicts]
        return columns
