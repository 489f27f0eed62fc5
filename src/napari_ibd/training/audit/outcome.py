"""What an audit found, in figures and in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import Any

import pandas as pd

from napari_ibd.core.values import Array
from napari_ibd.training.audit.design import Design
from napari_ibd.training.audit.probe import luck
from napari_ibd.training.audit.treatments import NONE, TREATMENTS

MOST_COST = 0.02
"""Of AUC, for a remedy that is worth advising."""
FALLS = {"auc": 0.05, "balanced_accuracy": 0.1}
"""By how much a figure has to be lower at another hospital to be called a fall."""


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    finding: str
    design: Design
    probes: dict[str, dict[str, float]]
    """By treatment, each probe's balanced accuracy."""
    transfers: dict[str, pd.DataFrame]
    """By treatment."""
    histograms: dict[str, Array]
    maps: dict[str, pd.DataFrame]
    notes: list[str]
    """What was left out, and what can and cannot be measured."""
    stain: str
    fine_tuned: bool
    synthetic: bool

    def __repr__(self) -> str:
        return f"Audit({self.finding!r}, hospitals={self.design.hospitals})"

    @cached_property
    def figures(self) -> pd.DataFrame:
        """A row for each treatment, the untreated first, with NaN for what cannot be measured."""
        return pd.DataFrame(map(self._row, self.transfers))

    @cached_property
    def luck(self) -> tuple[float, float]:
        return luck(self.design.probed)

    @property
    def verdict(self) -> list[str]:
        if len(self.design.hospitals) == 1:
            return ["Whether a model sees the hospital cannot be told from one hospital."]
        untreated = self.figures.iloc[0]
        shows = bool(untreated["hospital_probe"] > self.luck[1])
        found = [*self._confounding(), *self._telling(untreated) * shows, *self._falls(untreated)]
        if not found:
            return [self._nothing(untreated)]
        return [*found, *self._advice(untreated) * shows]

    def _row(self, name: str) -> dict[str, Any]:
        table = self.transfers[name]
        others = table["source"].map(len) - len(self.design.hospitals)
        new = [row.hospital not in row.source for row in table.itertuples()]
        within, across = table[others == 0], table[(others == -1) & pd.Series(new, dtype=bool)]
        return {
            "treatment": name,
            "hospital_probe": pd.Series(self.probes[name]).max(),
            "auc_within": within["auc"].mean(),
            "balanced_accuracy_within": within["balanced_accuracy"].mean(),
            "auc_across": across["auc"].mean(),
            "balanced_accuracy_across": across["balanced_accuracy"].mean(),
            "chance": self.luck[0],
        }

    def _confounding(self) -> Iterator[str]:
        if self.design.confounded:
            shares = self.design.table["yes"] / self.design.table.sum(axis=1)
            yield (
                f"Warning: hospital and finding are confounded. {shares.max():.0%} of patients are "
                f"{self.finding} at {shares.idxmax()} and {shares.min():.0%} at {shares.idxmin()}, "
                "so a model gains from recognising the hospital."
            )

    def _telling(self, untreated: pd.Series) -> list[str]:
        return [
            f"The hospital shows in the tissue: a probe tells it {untreated['hospital_probe']:.0%} "
            f"of the time, where chance is {self.luck[0]:.0%}."
        ]

    def _falls(self, untreated: pd.Series) -> Iterator[str]:
        said = {
            "auc": "AUC falls from {:.2f} to {:.2f} at a hospital that the model has not seen.",
            "balanced_accuracy": "Balanced accuracy falls from {:.2f} to {:.2f} at a hospital that "
            "the model has not seen, so its threshold does not carry over.",
        }
        for figure, most in FALLS.items():
            within, across = untreated[f"{figure}_within"], untreated[f"{figure}_across"]
            if within - across > most:
                yield said[figure].format(within, across)

    def _nothing(self, untreated: pd.Series) -> str:
        if isnan(untreated["hospital_probe"]) or self.luck[1] > 0.9:
            return "There are too few patients to tell whether a model sees the hospital."
        return (
            "No sign of the hospital was found. The probe tells it "
            f"{untreated['hospital_probe']:.0%} of the time, and luck can reach {self.luck[1]:.0%}."
        )

    def _advice(self, untreated: pd.Series) -> list[str]:
        table = self.figures.set_index("treatment")
        cheap = table[table["auc_within"] >= untreated["auc_within"] - MOST_COST]
        if len(table) == 1 or isnan(untreated["auc_within"]):
            return []
        name = cheap["hospital_probe"].idxmin()
        best, treatment = table.loc[name], TREATMENTS[name]
        if name == NONE or untreated["hospital_probe"] - best["hospital_probe"] < 0.05:
            return ["No treatment hides the hospital at little cost. Test at each new hospital."]
        level = "within" if best["hospital_probe"] <= self.luck[1] else "still beyond"
        return [
            f"{treatment.title} does best. The probe falls to {best['hospital_probe']:.0%}, "
            f"{level} the reach of luck, and AUC goes from {untreated['auc_within']:.3f} to "
            f"{best['auc_within']:.3f}. Train with {treatment.options(self.stain)}."
        ]
