"""From a predictions table to cases: things that have a truth, a score and a call.

A predictions table has a row for each scored patch and finding, with `COLUMNS`. `logit` is raw,
`attention` is NaN where the network has none, and a truth is 1, 0 or NaN for unknown.
`unfamiliar` is the guard's mark. Such a case is judged by its score like any other, and counted.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from napari_ibd.core.values import Array
from napari_ibd.inference.aggregation import YES, aggregate, mostly, probability
from napari_ibd.models.config import Calibration, Rule

COLUMNS = (
    *("finding", "fold", "patient", "slide", "site", "section", "x", "y"),
    *("logit", "attention", "unfamiliar", "section_truth", "slide_truth"),
)
LEVELS = ("patch", "section", "slide", "patient")


class Sections:
    """One finding's predictions, section by section."""

    def __init__(self, predictions: pd.DataFrame) -> None:
        self.patches = predictions.dropna(subset="logit")
        self.logits, self.attention = self.patches[["logit", "attention"]].to_numpy(float).T
        self.slide_of = _numbers(self.patches, ["patient", "slide"])
        self.section_of = _numbers(self.patches, ["patient", "slide", "section"])
        self.rows = groups(self.section_of)
        first = [rows[0] for rows in self.rows]
        self.table = self.patches.iloc[first].assign(slide=self.slide_of[first])
        """A row for each section, with its slide as a number."""

    @property
    def has_attention(self) -> bool:
        return bool(len(self.attention)) and not np.isnan(self.attention).any()

    def judge(self, rule: Rule, calibration: Calibration) -> tuple[Array, Array]:
        """Each section's score, and whether its call is yes."""
        logits = calibration(self.logits)
        verdicts = [aggregate(rule, logits[rows], self.attention[rows]) for rows in self.rows]
        return np.array([v.score for v in verdicts]), np.array([v.call == YES for v in verdicts])

    def bags(self) -> tuple[Array, Array]:
        """For each section, the number of the smallest unit with a truth, and that truth.

        The unit is the section, or its slide where no section of that has a truth. Negative
        sections alone are only what negative slides handed down, so then slides are the units.
        """
        slide = self.table["slide"].to_numpy()
        own, inherited = self.table[["section_truth", "slide_truth"]].to_numpy(float).T
        by_section = np.isin(slide, slide[~np.isnan(own)])
        if not (own == 1).any():
            by_section &= np.isnan(inherited)
        bag = np.where(by_section, np.arange(len(slide)), len(slide) + slide)
        return bag, np.where(by_section, own, inherited)


def groups(numbers: Array) -> list[Array]:
    """The places of each number, from the lowest number up."""
    return list(pd.Series(numbers).groupby(numbers).indices.values())


def cases_by_level(sections: Sections, calibration: Calibration, rule: Rule) -> pd.DataFrame:
    """level, patient, site, truth, score, call and unfamiliar of all that has a truth.

    A slide or a patient scores as its highest section does. A patient is judged on those slides
    that have a truth, and has no site. Either is unfamiliar where one of its sections is.
    """
    p = probability(calibration(sections.logits))
    patches = sections.patches.assign(score=p, call=p > rule.threshold)
    score, call = sections.judge(rule, calibration)
    marks = patches["unfamiliar"].to_numpy()
    unfamiliar = [mostly(marks[rows].sum(), len(rows)) for rows in sections.rows]
    table = sections.table.assign(score=score, call=call, unfamiliar=unfamiliar)
    known = table.assign(truth=table["slide_truth"]).dropna(subset="truth")
    levels = (
        patches.assign(truth=patches["section_truth"]),
        table.assign(truth=table["section_truth"]),
        _highest(known, "slide", first=["patient", "site"]),
        _highest(known, "patient").assign(site=""),
    )
    columns = ["level", "patient", "site", "truth", "score", "call", "unfamiliar"]
    cases = pd.concat(t.assign(level=name)[columns] for name, t in zip(LEVELS, levels, strict=True))
    cases = cases.dropna(subset="truth").astype({"truth": bool, "call": bool, "site": object})
    return cases.fillna({"site": ""})


def _highest(sections: pd.DataFrame, unit: str, first: Iterable[str] = ()) -> pd.DataFrame:
    highest = ("truth", "score", "call", "unfamiliar")
    how = dict.fromkeys(first, "first") | dict.fromkeys(highest, "max")
    return sections.groupby(unit, as_index=False).agg(how)


def _numbers(table: pd.DataFrame, columns: list[str]) -> Array:
    return np.asarray(table.groupby(columns, dropna=False, sort=False).ngroup())
