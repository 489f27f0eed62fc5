"""From patches to calls, and on from sections to slides and patients."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import nan

import numpy as np

from napari_ibd.core.values import Array
from napari_ibd.core.words import counted
from napari_ibd.models.config import Rule

YES, NO, NOT_ASSESSED, UNFAMILIAR = "yes", "no", "not assessed", "unfamiliar"


@dataclass(frozen=True)
class Verdict:
    """A rule's answer for a group of patches."""

    scored: int
    above: int
    """How many of the scored patches lie above the threshold."""
    score: float
    """What ranks groups: the figure that the rule tests, or the mean for the majority rule."""
    call: str
    unfamiliar: int = 0
    """How many of the scored patches are unlike what the model was trained on."""

    @property
    def share(self) -> float:
        return self.above / self.scored if self.scored else nan


def probability(logits: Array) -> Array:
    return np.asarray((1 + np.tanh(np.asarray(logits, np.float64) / 2)) / 2)


def aggregate(
    rule: Rule, logits: Array, attention: Array | None = None, unfamiliar: Array | None = None
) -> Verdict:
    """Judge a group by its patches' calibrated logits, which are NaN where not scored.

    A group that is mostly `unfamiliar` keeps its score, and has that in place of a call.
    """
    scored = ~np.isnan(logits)
    if not scored.any():
        return Verdict(0, 0, nan, NOT_ASSESSED)
    p = probability(logits[scored])
    above = int((p > rule.threshold).sum())
    score: float | Array
    match rule.kind:
        case "majority" | "mean":
            score = p.mean()
        case "top-k":
            score = np.sort(p)[-rule.k :].mean()
        case "attention":
            assert attention is not None
            weights = np.exp(attention[scored] - attention[scored].max())
            score = probability(np.average(logits[scored], weights=weights))
    if np.isnan(score):
        return Verdict(len(p), above, nan, NOT_ASSESSED)
    positive = mostly(above, len(p)) if rule.kind == "majority" else score > rule.threshold
    strange = 0 if unfamiliar is None else int(unfamiliar[scored].sum())
    call = UNFAMILIAR if mostly(strange, len(p)) else YES if positive else NO
    return Verdict(len(p), above, float(score), call, strange)


def mostly(some: int, of: int) -> bool:
    return 2 * some > of


@dataclass(frozen=True)
class Tally:
    """The call for a slide or a patient.

    One positive section makes it positive, and one unfamiliar section keeps it from negative.
    """

    positive: int
    assessed: int
    sections: int
    unfamiliar: int = 0

    @classmethod
    def of(cls, calls: Iterable[str]) -> Tally:
        calls = list(calls)
        yes, no, unfamiliar = map(calls.count, (YES, NO, UNFAMILIAR))
        return cls(yes, yes + no, len(calls), unfamiliar)

    @property
    def call(self) -> str:
        counts = {YES: self.positive, UNFAMILIAR: self.unfamiliar, NO: self.assessed}
        return next((call for call, count in counts.items() if count), NOT_ASSESSED)

    @property
    def brief(self) -> str:
        rest = f", {self.unfamiliar} {UNFAMILIAR}" * bool(self.unfamiliar)
        return f"yes, {self.positive} of {self.assessed}{rest}" if self.positive else self.call

    def __str__(self) -> str:
        if not self.assessed:
            return self.call
        rest = self.sections - self.assessed - self.unfamiliar
        share = f"{self.positive} of {counted(self.assessed, 'section')}"
        others = {UNFAMILIAR: self.unfamiliar, NOT_ASSESSED: rest}
        return f"{self.call} ({share}{''.join(f', {n} {k}' for k, n in others.items() if n)})"
