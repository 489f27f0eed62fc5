"""Which patients train, validate and test."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from napari_ibd.core.errors import CohortError, IbdError
from napari_ibd.core.values import Array
from napari_ibd.study.cohort.cohort import Cohort, CohortSlide
from napari_ibd.study.cohort.values import values


@dataclass(frozen=True)
class Fold:
    """Patients. Number 0 is the final fit, on everyone."""

    number: int
    train: tuple[str, ...]
    validation: tuple[str, ...] = ()
    test: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    """Cross-validation; or one fit, with test patients only where there is a `split`."""

    folds: int = 5
    split: float | None = None
    validation: float = 0.2
    seed: int = 0
    by_hospital: bool = False
    """Whether each hospital's patients make a fold, however many `folds` says."""

    def __post_init__(self) -> None:
        if self.folds < 0 or self.folds == 1:
            raise IbdError(f"There cannot be {self.folds} folds. Give 2 or more, or 0 for one fit.")
        if self.split is not None and not 0 < self.split < 1:
            raise IbdError(f"A split of {self.split:g} cannot be. Give a share, such as 0.25.")
        if self.by_hospital and not self.cross_validates:
            raise IbdError("Folds by hospital go with neither a split nor 0 folds. Choose one.")
        if self.seed < 0:
            raise IbdError(f"A seed of {self.seed} cannot be. Give 0 or more.")

    @property
    def cross_validates(self) -> bool:
        return bool(self.folds) and self.split is None

    def check(self, cohort: Cohort) -> None:
        """Refuse, before any patch is cut, what the labels alone show to be too few patients."""
        if not any(slide.ratings for slide in cohort.slides):
            rows = [
                {"patient": slide.patient, "finding": finding, "train": value}
                for slide in cohort.slides
                for finding in cohort.findings
                for value in _labels(slide, finding)
            ]
            self.deal(pd.DataFrame(rows), cohort)

    def deal(self, table: pd.DataFrame, cohort: Cohort) -> list[Fold]:
        """By a table of `patient`, `finding` and `train`.

        Each part of each fold gets a yes and a no of every finding, or the cohort is refused.
        Only a hospital that is held out may lack one.
        """
        kinds = {
            (finding, word): (table["finding"] == finding) & (table["train"] == value)
            for finding in cohort.findings
            for word, value in (("yes", 1), ("no", 0))
        }
        has = pd.DataFrame(kinds).groupby(table["patient"].to_numpy()).any()
        rng = np.random.default_rng(self.seed)
        folds, tested = [], bool(self.folds or self.split) and not self.by_hospital
        tests = _hospitals(has, cohort) if self.by_hospital else self._tests(has, rng)
        for number, test in enumerate(tests, 1):
            rest = has.drop(list(test))
            train, validation = parts(rest, [1 - self.validation, self.validation], rng)
            for part in (train, validation, *[test] * tested):
                self._check(has, part, cohort)
            folds.append(Fold(number, train, validation, test))
        return folds

    def _tests(self, has: pd.DataFrame, rng: np.random.Generator) -> list[tuple[str, ...]]:
        if self.split is not None:
            return parts(has, [1 - self.split, self.split], rng)[1:]
        return parts(has, [1] * self.folds, rng) if self.folds else [()]

    def _check(self, has: pd.DataFrame, part: tuple[str, ...], cohort: Cohort) -> None:
        lacking = has.columns[~has.loc[list(part)].any()]
        if lacking.empty:
            return
        finding, word = has[lacking].sum().idxmin()
        purpose = f"{self.folds} folds" if self.cross_validates else "this split"
        fewer = " or fewer folds (0 fits once)" * self.cross_validates
        if self.by_hospital:
            purpose, fewer = "training without each hospital in turn", " or folds by patient"
        raise CohortError(
            f"{cohort.source}: {has[finding, word].sum()} of {len(has)} patients have a {word} for "
            f"{finding}, too few for {purpose}, as each part needs a yes and a no. "
            f"Use more patients{fewer}."
        )


def _hospitals(has: pd.DataFrame, cohort: Cohort) -> list[tuple[str, ...]]:
    where = pd.DataFrame({(s.patient, s.hospital) for s in cohort.slides}, columns=["who", "at"])
    if len(twice := where["who"][where["who"].duplicated()]):
        raise CohortError(
            f"{cohort.source}: patient {twice.min()} is at two hospitals, so neither can be held "
            "out whole. Keep that patient at one, or use folds by patient."
        )
    known = where[where["who"].isin(has.index)]
    return [tuple(sorted(patients)) for _, patients in known.groupby("at")["who"]]


def _labels(slide: CohortSlide, finding: str) -> list[float]:
    """The slide's label and its sections', each read as if it were all that is said."""
    by_section: defaultdict[int, dict[str, bool]] = defaultdict(dict)
    for label in slide.section_labels:
        by_section[label.number][label.finding] = label.value
    alone = [
        replace(slide, labels=x, section_labels=()) for x in (slide.labels, *by_section.values())
    ]
    return [values(each, finding, None, None)["train"].item() for each in alone]


def parts(
    has: pd.DataFrame, shares: Sequence[float], rng: np.random.Generator
) -> list[tuple[str, ...]]:
    """Patients with the rarest values go first, each to the part that is shortest of theirs."""
    has = has.iloc[rng.permutation(len(has)), has.sum().to_numpy().argsort(kind="stable")]
    needs: Array = np.column_stack([has, np.ones(len(has))]).astype(bool)
    counts = np.zeros((len(shares), needs.shape[1]))
    chosen = np.zeros(len(has), int)
    for patient in np.lexsort(~needs.T[::-1]):
        filled = counts[:, needs[patient]].T / shares
        chosen[patient] = np.lexsort(filled[::-1])[0]
        counts[chosen[patient]] += needs[patient]
    return [tuple(sorted(has.index[chosen == part])) for part in range(len(shares))]
