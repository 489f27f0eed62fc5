"""From a table of answers to the agreement of each pair of raters on each finding."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from napari_ibd.core.errors import IbdError
from napari_ibd.core.words import counted
from napari_ibd.evaluation import kappa

COLUMNS = ["finding", "item", "patient", "rater", "value", "sampling"]
"""A rater's second row for an item is a repeat. Items with one `patient` are not independent."""
UNSURE, MISSING = "unsure", ""
MOST_VALUES = 101

type Category = int | str
type Scale = Sequence[Category]


@dataclass(frozen=True, kw_only=True)
class Agreement(kappa.Estimate):
    finding: str
    raters: tuple[str, ...]
    """One name twice for a rater against themself; three or more for Fleiss' kappa."""
    n: int
    band: str | None
    weights: str | None
    raw: float | None
    unsure: int
    missing: int
    """Like `unsure`, a count of items that were left out."""
    values: list[Category]
    confusion: list[list[int]] | None
    """Over `values`, with the first rater in rows."""
    sampling: str

    @property
    def who(self) -> str:
        if len(self.raters) > 2:
            return f"all {len(self.raters)} (Fleiss)"
        first, second = self.raters
        return f"{first} against {'themself' if first == second else second}"

    @property
    def verdict(self) -> str:
        if self.kappa is None:
            return "kappa undefined"
        interval = "" if self.low is None else f" ({self.low:.3f} to {self.high:.3f})"
        return f"kappa {self.kappa:.3f}{interval}, {self.band}"

    def lines(self) -> list[str]:
        """What belongs beside the verdict wherever it is shown."""
        raw = "" if self.raw is None else f", raw agreement {self.raw:.1%}"
        lines = [
            self.note,
            self.sampling and f"Sampling: {self.sampling}",
            f"{counted(self.n, 'item')}{raw}",
            f"Left out: {self.unsure} unsure, {self.missing} missing",
            self.weights and f"With {self.weights} weights",
            self.interval and f"95% interval by {self.interval}",
        ]
        return list(filter(None, lines))


def compare(
    answers: pd.DataFrame,
    weights: str | None = None,
    scale: Scale = (),
    scales: Mapping[str, Scale] | None = None,
    *,
    fleiss: bool = False,
) -> list[Agreement]:
    """`scale` serves each graded finding that has none of its own in `scales`."""
    if weights not in (None, *kappa.WEIGHTS):
        raise IbdError(f"there are no weights {weights!r}. Use linear or quadratic.")
    found = []
    for finding, rows in answers.groupby("finding", sort=False):
        scores = _scores(rows, (scales or {}).get(finding, scale), weights)
        own = weights if len(scores) > 2 else None
        found += [_agreement(sides, scores, own) for sides in _sides(rows, fleiss)]
    return found


def _scores(rows: pd.DataFrame, scale: Scale, weights: str | None) -> dict[Category, int]:
    """A finding's categories in order, and where each lies. A grade that nobody gave is a step."""
    seen, finding = set(rows["value"]) - {UNSURE, MISSING}, rows["finding"].iloc[0]
    if scale and not seen <= {"no", "yes"}:
        if odd := sorted(map(str, seen - set(scale))):
            raise IbdError(f"{finding} has the value {odd[0]}, which --scale lacks. Add it there.")
        return {value: place for place, value in enumerate(scale)}
    if len(seen) > MOST_VALUES:
        raise IbdError(f"{finding} has {len(seen)} different values. Kappa is for a few grades.")
    if all(isinstance(value, int) for value in seen):
        return {value: value for value in sorted(seen)}
    if weights and len(seen) > 2:
        raise IbdError(f"the order of the values of {finding} is unknown. Give it with --scale.")
    return {value: place for place, value in enumerate(sorted(seen, key=str))}


def _sides(rows: pd.DataFrame, fleiss: bool) -> Iterator[list[pd.DataFrame]]:
    """The answers to set side by side, by item. Between raters, only first answers count."""
    turns = rows.groupby(["rater", "item"]).cumcount()
    first, again = (
        {
            rater: own.set_index("item")
            for rater, own in rows[turns == turn].groupby("rater", sort=False)
        }
        for turn in (0, 1)
    )
    yield from map(list, combinations(first.values(), 2))
    yield from ([first[rater].loc[own.index], own] for rater, own in again.items())
    if fleiss and len(first) > 2:
        yield list(first.values())


def _agreement(
    sides: list[pd.DataFrame], scores: dict[Category, int], weights: str | None
) -> Agreement:
    rows = pd.concat(sides)
    said = pd.concat([side["value"] for side in sides], axis=1).fillna(MISSING)
    unsure = (said == UNSURE).any(axis=1)
    sure = said[~unsure & (said != MISSING).all(axis=1)]
    given = set(sure.to_numpy().flat)
    values = [value for value in scores if value in given]
    places = sure.map(values.index).to_numpy(int)
    patients = rows["patient"].groupby(level=0).first()[sure.index].to_numpy(str)
    if pair := len(sides) == 2:
        estimate = kappa.cohen(places, patients, np.array([scores[v] for v in values]), weights)
    else:
        estimate = kappa.fleiss(places, patients)
    shared = rows[rows.index.duplicated(keep=False)]
    return Agreement(
        finding=rows["finding"].iloc[0],
        raters=tuple(side["rater"].iloc[0] for side in sides),
        n=len(sure),
        **asdict(estimate),
        band=None if estimate.kappa is None else kappa.band(estimate.kappa),
        weights=weights if pair else None,
        raw=kappa.raw_agreement(places),
        unsure=int(unsure.sum()),
        missing=int(len(said) - len(sure) - unsure.sum()),
        values=values,
        confusion=kappa.confusion(places, len(values)).tolist() if pair else None,
        sampling=" ".join(filter(None, shared["sampling"].unique())),
    )
