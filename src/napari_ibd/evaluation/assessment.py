"""How well predictions match the truth, under the chosen rule and the published one."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import Any

import pandas as pd

from napari_ibd.core.errors import CohortError, IbdError
from napari_ibd.evaluation.calibration import logits_with_truth
from napari_ibd.evaluation.cases import LEVELS, Sections, cases_by_level
from napari_ibd.evaluation.metrics import METRICS, intervals, measure
from napari_ibd.evaluation.rules import PUBLISHED
from napari_ibd.inference.aggregation import probability
from napari_ibd.models.config import Calibration, Rule

type Choices = Mapping[tuple[str, Any], tuple[Calibration, Rule]]
"""By finding and fold."""

RULES = ("chosen", "published")
KEYS = ["finding", "level", "rule"]
COUNTS = ("cases", "positive", "patients", "unfamiliar")


@dataclass(frozen=True, eq=False)
class Assessment:
    """Its tables are worked out when first used. They leave out levels that have no truth."""

    predictions: pd.DataFrame
    choices: Choices
    cases: pd.DataFrame
    """finding, level, rule, fold, patient, site, truth, score, call, unfamiliar"""
    seed: int = 0

    @cached_property
    def folds(self) -> pd.DataFrame:
        """finding, level, rule, fold; the `COUNTS`; each metric."""
        groups = _groups(self.cases, [*KEYS, "fold"])
        return pd.DataFrame([key | _counts(cases) | measure(cases) for key, cases in groups])

    @cached_property
    def overall(self) -> pd.DataFrame:
        """finding, level, rule, the counts, metric; its value, low and high with the folds
        pooled; and its mean and sd over those folds where it is defined."""
        by_fold = self.folds.melt(KEYS, list(METRICS), "metric").groupby([*KEYS, "metric"])
        spread = by_fold["value"].agg(mean="mean", sd="std")
        return self._pooled(self.cases, KEYS).join(spread, on=[*KEYS, "metric"])

    @cached_property
    def sites(self) -> pd.DataFrame:
        """Like `overall` for each site, without mean and sd."""
        return self._pooled(self.cases[self.cases["site"] != ""], [*KEYS, "site"])

    def figures(self, level: str = "section", rule: str = "chosen") -> dict[str, dict[str, Any]]:
        """{finding: {metric: number or None}}, with the folds pooled; `unfamiliar` is a count."""
        check_level(level)
        cases = self.cases[(self.cases["level"] == level) & (self.cases["rule"] == rule)]
        return {
            finding: _plain(measure(own))
            | {"unfamiliar": _counts(own)["unfamiliar"] if len(own) else None}
            for finding in self.predictions["finding"].unique()
            for own in [cases[cases["finding"] == finding]]
        }

    def summary(self) -> dict[str, Any]:
        """`overall` as JSON for a model's config: {finding: {level: {rule: {metric: {...}}}}}."""
        summary: dict[str, Any] = {}
        for row in self.overall.round(4).to_dict("records"):
            rules = summary.setdefault(row["finding"], {}).setdefault(row["level"], {})
            counts = {name: row[name] for name in COUNTS}
            figures = {name: row[name] for name in ("value", "low", "high", "mean", "sd")}
            rules.setdefault(row["rule"], counts)[row["metric"]] = _plain(figures)
        return summary

    def probabilities(self, finding: str) -> pd.DataFrame:
        """truth, and the raw and the calibrated probability, of all that calibration is for."""
        tables = []
        for fold, part in self.predictions[self.predictions["finding"] == finding].groupby("fold"):
            logits, truth = logits_with_truth(Sections(part))
            calibration, _ = self.choices[finding, fold]
            both = {"raw": probability(logits), "calibrated": probability(calibration(logits))}
            tables.append(pd.DataFrame({"truth": truth} | both))
        return pd.concat(tables, ignore_index=True)

    def _pooled(self, cases: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        rows = [
            (*key.values(), *counts.values(), *figure, *ends)
            for key, group in _groups(cases, keys)
            for counts in [_counts(group)]
            for figure, ends in zip(
                measure(group).items(), intervals(group, self.seed), strict=True
            )
        ]
        columns = [*keys, *COUNTS, "metric", "value", "low", "high"]
        return pd.DataFrame(rows, columns=columns)


def assess(predictions: pd.DataFrame, choices: Choices, seed: int = 0) -> Assessment:
    """Judge each fold's predictions by choices that were made without its patients."""
    tables = []
    for (finding, fold), part in predictions.groupby(["finding", "fold"], sort=False):
        sections = Sections(part)
        for rule, choice in zip(RULES, (choices[finding, fold], PUBLISHED), strict=True):
            cases = cases_by_level(sections, *choice)
            tables.append(cases.assign(finding=finding, rule=rule, fold=fold))
    if not any(len(table) for table in tables):
        raise CohortError("No scored patch has a label to compare with. Label some slides.")
    cases = pd.concat(tables, ignore_index=True)
    cases = cases.sort_values("level", key=lambda level: level.map(LEVELS.index), kind="stable")
    return Assessment(predictions, choices, cases, seed)


def telling_level(levels: Mapping[str, Any]) -> str:
    """Of one finding's summary: sections, unless only whole slides are labelled yes.

    Then the sections are only those of negative slides, on which always saying no is perfect.
    """
    yes = {level for level, rules in levels.items() if rules["chosen"]["positive"]}
    by_slide = "section" not in levels or ("slide" in yes and "section" not in yes)
    return "slide" if by_slide else "section"


def check_level(level: str) -> None:
    if level not in LEVELS:
        raise IbdError(f"There is no level {level!r}. Choose from {', '.join(LEVELS)}.")


def _groups(cases: pd.DataFrame, keys: list[str]) -> Iterator[tuple[dict[str, Hashable], Any]]:
    for key, group in cases.groupby(keys, sort=False):
        yield dict(zip(keys, key, strict=True)), group


def _counts(cases: pd.DataFrame) -> dict[str, Any]:
    positive, patients = int(cases["truth"].sum()), cases["patient"].nunique()
    counts = len(cases), positive, patients, int(cases["unfamiliar"].sum())
    return dict(zip(COUNTS, counts, strict=True))


def _plain(figures: Mapping[str, float]) -> dict[str, float | None]:
    return {name: None if isnan(value) else value for name, value in figures.items()}
