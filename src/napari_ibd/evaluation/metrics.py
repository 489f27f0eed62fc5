"""The eight metrics, for many resamplings of the patients at once. What is undefined is NaN."""

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from napari_ibd.core.values import Array

METRICS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "precision": "Precision",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "mcc": "MCC",
    "f1": "F1",
    "auc": "ROC AUC",
}
"""Their names in data, and for people."""
RESAMPLES = 1000


def measure(cases: pd.DataFrame) -> dict[str, float]:
    """For a table with `truth`, `call` and `score`."""
    figures = _weighted(cases, np.zeros(len(cases), int), np.ones((1, 1)))
    return dict(zip(METRICS, figures[:, 0].tolist(), strict=True))


def intervals(cases: pd.DataFrame, seed: int = 0) -> Array:
    """Each metric's low and high end of a 95% interval, from resampling the `patient` column."""
    patient, names = pd.factorize(cases["patient"], sort=True)
    if len(names) < 2:
        return np.full((len(METRICS), 2), np.nan)
    figures = _weighted(cases, patient, _draws(len(names), seed))
    return np.asarray(pd.DataFrame(figures.T).quantile([0.025, 0.975]).T)


@lru_cache(maxsize=1)
def _draws(patients: int, seed: int) -> Array:
    """How often each patient (row) is drawn in each resampling (column)."""
    shares = np.full(patients, 1 / patients)
    draws = np.random.default_rng(seed).multinomial(patients, shares, RESAMPLES)
    return np.ascontiguousarray(draws.T, float)


def _weighted(cases: pd.DataFrame, patient: Array, draws: Array) -> Array:
    truth, call = cases[["truth", "call"]].to_numpy(bool).T

    def count(bins: Array, size: int) -> Array:
        by_patient = csr_array((np.ones(len(bins)), (bins, patient)), (size, len(draws)))
        return np.asarray(by_patient @ draws)

    tn, fp, fn, tp = count(2 * truth + call, 4)
    run = _runs(cases["score"].to_numpy(), truth)
    size = run.max(initial=0) + 1
    no, yes = np.split(count(run + size * truth, 2 * size), 2)
    pairs_in_order = np.einsum("rb,rb->b", yes, no.cumsum(0) - no / 2)
    with np.errstate(invalid="ignore"):
        sensitivity, specificity = tp / (tp + fn), tn / (tn + fp)
        figures = {
            "accuracy": (tp + tn) / (tp + tn + fp + fn),
            "balanced_accuracy": (sensitivity + specificity) / 2,
            "precision": tp / (tp + fp),
            "sensitivity": sensitivity,
            "specificity": specificity,
            "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "auc": pairs_in_order / ((tp + fn) * (tn + fp)),
        }
    return np.array([figures[name] for name in METRICS])


def _runs(scores: Array, truth: Array) -> Array:
    """Ranks, in which neighbours with one truth share a rank. The AUC cannot tell them apart."""
    _, rank = np.unique(scores, return_inverse=True)
    share = np.bincount(rank, truth) / np.bincount(rank)
    starts = (np.diff(share, prepend=share[:1]) != 0) | ((share > 0) & (share < 1))
    return np.asarray(starts.cumsum()[rank])
