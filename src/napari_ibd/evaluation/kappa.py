"""Cohen's and Fleiss' kappa with 95% intervals. Answers come as places among the categories."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats
from statsmodels.stats.inter_rater import aggregate_raters, cohens_kappa, fleiss_kappa

from napari_ibd.core.values import Array
from napari_ibd.evaluation.metrics import RESAMPLES

WEIGHTS = ("linear", "quadratic")
BANDS = {0.8: "almost perfect", 0.6: "substantial", 0.4: "moderate", 0.2: "fair", 0: "slight"}
"""What a kappa above each limit is called."""
FEW_PATIENTS = 10


@dataclass(frozen=True, kw_only=True)
class Estimate:
    kappa: float | None = None
    low: float | None = None
    high: float | None = None
    interval: str | None = None
    """How it was made."""
    note: str = ""
    """Why a figure is undefined, or means less than it seems to."""


def band(kappa: float) -> str:
    return next((name for limit, name in BANDS.items() if round(kappa, 9) > limit), "poor")


def cohen(answers: Array, patients: Array, scores: Array, weights: str | None = None) -> Estimate:
    """`answers` has a row an item and two columns. `scores` rise, and space the categories."""
    if reason := _why_undefined(answers):
        return Estimate(note=reason)
    if not np.ptp(answers, axis=0).all():
        note = "One rater gave the same answer throughout, so kappa is 0 whatever the other said."
        return Estimate(kappa=0.0, note=note)
    size = len(scores)
    weighting = {"weights": scores, "wt": weights} if weights else {}

    def resampled(times: Array) -> float:
        table = confusion(answers, size, times)
        return float(cohens_kappa(table, return_results=False, **weighting))

    if len(set(patients)) < len(patients):
        return _by_resampling(resampled, patients)
    with np.errstate(invalid="ignore", divide="ignore"):
        found = cohens_kappa(confusion(answers, size), **weighting)
    # A variance of nothing can be rounded to just below it.
    low, high = np.nan_to_num([found.kappa_low, found.kappa_upp], nan=found.kappa).tolist()
    return _estimate(float(found.kappa), low, high, "normal approximation")


def fleiss(answers: Array, patients: Array) -> Estimate:
    """`answers` has a row an item and a column a rater."""
    if reason := _why_undefined(answers):
        return Estimate(note=reason)
    counts, _ = aggregate_raters(answers)
    return _by_resampling(lambda times: float(fleiss_kappa(counts.repeat(times, 0))), patients)


def confusion(answers: Array, size: int, times: Array | None = None) -> Array:
    """The first rater in rows. Each item counts `times` over."""
    return np.bincount(answers @ [size, 1], times, size**2).reshape(size, size)


def raw_agreement(answers: Array) -> float | None:
    """The share of items on which two raters agree; for more, the mean over all pairs."""
    first, second = np.triu_indices(answers.shape[1], 1)
    return float((answers[:, first] == answers[:, second]).mean()) if len(answers) else None


def _why_undefined(answers: Array) -> str:
    if len(answers) < 2:
        return f"{'Only one' if len(answers) else 'No'} item has a sure answer from each."
    if not np.ptp(answers):
        return "Every answer is the same, so chance alone would give full agreement."
    return ""


def _by_resampling(statistic: Callable[[Array], float], patients: Array) -> Estimate:
    kappa = statistic(np.ones(len(patients), int))
    names, patient = np.unique(patients, return_inverse=True)
    if (count := len(names)) < 2:
        return Estimate(kappa=kappa, note="All items are of one patient, so there is no interval.")
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    with np.errstate(invalid="ignore"):
        kappas = [statistic(times[patient]) for times in draws]
    # Plain percentiles are too narrow for the few patients of a study. Widen them as t does z.
    tail = stats.norm.cdf(stats.t.ppf(0.025, count - 1) * np.sqrt(count / (count - 1)))
    low, high = np.nanquantile(kappas, [tail, 1 - tail]).tolist()
    units = "patients" if count < len(patients) else "items"
    note = f"With so few {units} the interval is rough." * (count < FEW_PATIENTS)
    return _estimate(kappa, low, high, f"resampling {count} {units}", note)


def _estimate(kappa: float, low: float, high: float, interval: str, note: str = "") -> Estimate:
    if np.isclose(low, high, atol=1e-6):
        note = "The interval has no width, which understates the doubt."
    return Estimate(kappa=kappa, low=low, high=high, interval=interval, note=note)
