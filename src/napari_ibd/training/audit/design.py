"""Who takes part in an audit, and what their spread over hospitals lets it measure."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from napari_ibd.core.words import counted
from napari_ibd.training.folds import parts

WORDS = {1: "yes", 0: "no"}
FEWEST_TO_PROBE = 2
"""Patients of one class at a hospital: one to learn from, and one to test on."""
CONFOUNDED_GAP = 0.15


@dataclass(frozen=True, eq=False)
class Design:
    patches: pd.DataFrame
    """A `patch_table` of those with a value to train on."""
    seed: int

    @cached_property
    def hospitals(self) -> list[str]:
        return sorted(self.patches["hospital"].unique())

    @cached_property
    def has(self) -> pd.DataFrame:
        """For each patient, whether they have patches of each hospital and value."""
        patches = self.patches
        return pd.crosstab(patches["patient"], [patches["hospital"], patches["train"]]) > 0

    @cached_property
    def halves(self) -> list[tuple[str, ...]]:
        """Of the patients. What is fitted on one is judged on the other."""
        return parts(self.has, [1, 1], np.random.default_rng(self.seed))

    def at(self, hospital: str) -> set[str]:
        return set(self.has.index[self.has[hospital].any(axis=1)])

    @cached_property
    def table(self) -> pd.DataFrame:
        """Patients by hospital, as `yes` with the finding anywhere and `no` without."""
        worst = self.patches.groupby(["hospital", "patient"])["train"].max().map(WORDS)
        counts = worst.groupby("hospital").value_counts().unstack(fill_value=0)
        return counts.reindex(columns=list(WORDS.values()), fill_value=0)

    @property
    def confounded(self) -> bool:
        """Whether the share of yes differs between hospitals, by much and beyond chance."""
        table = self.table
        if not table.sum().all() or np.ptp(table["yes"] / table.sum(axis=1)) < CONFOUNDED_GAP:
            return False
        return bool(chi2_contingency(table, correction=False).pvalue < 0.05)

    @cached_property
    def probed(self) -> pd.DataFrame:
        """The patches of the one class in which hospitals are best compared. It may be empty."""
        patients = self.has.sum()
        enough = patients[patients >= FEWEST_TO_PROBE]
        options = [enough[enough.index.get_level_values("train") == value] for value in WORDS]
        best = max(options, key=lambda counts: (len(counts), min(counts, default=0)))
        cells = pd.MultiIndex.from_frame(self.patches[["hospital", "train"]])
        return self.patches[cells.isin(best.index) & (len(best) > 1)]

    @cached_property
    def probed_halves(self) -> list[pd.DataFrame]:
        """Empty where a half would have too few patients for a probe of its own."""
        probed = self.probed
        halves = [probed[probed["patient"].isin(half)] for half in self.halves]
        counts = pd.DataFrame([half.groupby("hospital")["patient"].nunique() for half in halves])
        return halves if len(probed) and (counts >= FEWEST_TO_PROBE).all(axis=None) else []

    @property
    def erasable(self) -> bool:
        """Whether each half can fit an erasure, and be probed under the other's."""
        both = (self.has.loc[list(half)].any().groupby("train").any() for half in self.halves)
        return bool(self.probed_halves) and all(values.sum() == 2 for values in both)

    def limits(self) -> Iterator[str]:
        """What can and cannot be measured, a sentence or two each."""
        if len(self.hospitals) == 1:
            why = "has one hospital only" if self.hospitals[0] else "has no hospital column"
            yield (
                f"The cohort {why}. AUC on its other patients can be measured. The hospital probe, "
                "figures across hospitals and the remedies cannot: add slides from a second one."
            )
            return
        patients = self.has.sum()
        for hospital in self.hospitals:
            own = patients[hospital]
            if len(self.at(hospital)) == 1:
                yield (
                    f"{hospital} has one patient. Models can be tested on that patient, but it "
                    "cannot be probed or trained at: a patient would pass for a hospital."
                )
            elif len(own) == 1:
                yield (
                    f"{hospital} has one class only ({WORDS[own.index[0]]}). Accuracy there can be "
                    "measured. AUC and balanced accuracy cannot, and no model can be trained there."
                )
            elif own.min() == 1:
                yield (
                    f"{hospital} has only one patient with a {WORDS[own.idxmin()]}. "
                    "Its figures can be measured, but say little."
                )
        yield from self._probe_limits()
        if len(self.hospitals) == 2:
            yield (
                "Balancing and erasing need two hospitals in training, so their figures across "
                "hospitals cannot be measured without a third."
            )

    def _probe_limits(self) -> Iterator[str]:
        fewest = counted(FEWEST_TO_PROBE, "patient")
        if self.probed.empty:
            yield f"The probe cannot be measured: it needs {fewest} of one class at two hospitals."
            return
        if absent := sorted(set(self.hospitals) - set(self.probed["hospital"])):
            yield f"The probe leaves out {', '.join(absent)}, with under {fewest} of its class."
        if not self.erasable:
            yield (
                "The probe cannot be measured after erasing: that needs "
                f"{2 * FEWEST_TO_PROBE} patients of one class at each hospital, and 2 of the other."
            )
