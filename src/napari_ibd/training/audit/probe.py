"""How well the hospital can be told from embeddings of one class."""

from collections.abc import Sequence
from math import nan

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from napari_ibd.core.values import Array
from napari_ibd.training.folds import parts

FOLDS = 5
ONE_IN_A_HUNDRED = 2.33
"""In standard deviations."""


def probe(groups: Sequence[tuple[Array, pd.DataFrame]], seed: int) -> dict[str, float]:
    """The balanced accuracy of a `linear` and a `kernel` probe.

    Each group of embeddings and their patches is cross-validated by patient, on its own.
    """
    if not groups:
        return {"linear": nan, "kernel": nan}
    guesses = pd.concat(_guesses(*group, seed) for group in groups)
    truth = guesses.pop("hospital")
    return {name: balanced_accuracy_score(truth, guess) for name, guess in guesses.items()}


def luck(patches: pd.DataFrame) -> tuple[float, float]:
    """Chance, and what a blind probe seldom passes even if a patient's patches are all alike."""
    if patches.empty:
        return nan, nan
    sizes = patches.groupby(["hospital", "patient"]).size()
    effective = sizes.groupby("hospital").sum() ** 2 / (sizes**2).groupby("hospital").sum()
    chance = 1 / len(effective)
    spread = chance * np.sqrt(chance * (1 - chance) * (1 / effective).sum())
    return chance, min(chance + ONE_IN_A_HUNDRED * float(spread), 1)


def _guesses(embeddings: Array, patches: pd.DataFrame, seed: int) -> pd.DataFrame:
    probes = {
        "linear": LogisticRegression(alpha=1.0, class_weight="balanced", max_iter=2000),
        "kernel": SVC(C=3, class_weight="balanced"),
    }
    truth = patches["hospital"].to_numpy(object)
    has = pd.crosstab(patches["patient"], patches["hospital"]) > 0
    guesses = {name: np.empty_like(truth) for name in probes}
    for patients in parts(has, [1] * min(FOLDS, has.sum().min()), np.random.default_rng(seed)):
        test = patches["patient"].isin(patients).to_numpy()
        for name, kind in probes.items():
            fitted = make_pipeline(StandardScaler(), kind).fit(embeddings[~test], truth[~test])
            guesses[name][test] = fitted.predict(embeddings[test])
    return pd.DataFrame({"hospital": truth} | guesses)
