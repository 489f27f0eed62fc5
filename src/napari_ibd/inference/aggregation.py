"""From patches to calls, and on from sections to slides and patients."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import nan

import numpy as np

from napari_ibd.core.values import Array
from napari_ibd.models.config import Rule

YES, NO, NOT_ASSESSED = "yes", "no", "not assessed"


@dataclass(frozen=True)
class Verdict:
    """A rule's answer for a group of patches."""

    scored: int
    above: int
    """How many of the scored patches lie above the threshold."""
    score: float
    """What ranks groups: the figure that the rule tests, or the mean for the majority rule."""
    call: str

    @property
    def share(self) -> float:
        return self.above / self.scored if self.scored else nan


def probability(logits: Array) -> Array:
    return np.asarray((1 + np.tanh(np.asarray(logits, np.float64) / 2)) / 2)


def aggregate(rule: Rule, logits: Array, attention: Array | None = None) -> Verdict:
    """Judge a group by its patches' calibrated logits, which are NaN where not scored."""
    scored = ~np.isnan(logits)
    if not scored.any():
        return Verdict(0, 0, nan, NOT_ASSESSED)
    p = probability(logits[scored])
    above = int((p > rule.threshold).sum())
    match rule.kind:
        case "majority" | "mean":
            score = p.mean()
        case "top-k":
            score = np.sort(p)[-rule.k :].mean()
        case "attention":
            assert attention is not None
            weights = np.exp(attention[scored] - attention[scored].max())
            score = probability(np.average(logits[scored], weights=weights))
    positive = 2 * above > len(p) if rule.kind == "majority" else score > rule.threshold
    return Verdict(len(p), above, float(score), YES if positive else NO)


@dataclass(frozen=True)
class Tally:
    """The call for a slide or a patient: one positive section makes it positive."""

    positive: int
    assessed: int
    sections: int

    @classmethod
    def of(cls, calls: Iterable[str]) -> Tally:
        calls = list(calls)
        return cls(calls.count(YES), calls.count(YES) + calls.count(NO), len(calls))

    @property
    def call(self) -> str:
        return YES if self.positive else NO if self.assessed else NOT_ASSESSED

    @property
    def brief(self) -> str:
        return f"yes, {self.positive} of {self.assessed}" if self.positive else self.call

    def __str__(self) -> str:
        if not self.assessed:
            return NOT_ASSESSED
        rest = self.sections - self.assessed
        counted = f"{self.positive} of {self.assessed} section{'s' * (self.assessed != 1)}"
        return f"{self.call} ({counted}{f', {rest} not assessed' * bool(rest)})"
