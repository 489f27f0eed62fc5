"""Keeping a model from learning the hospital: by weights, and by erasing it from embeddings.

Tables have a row for each patch, with `train` and `hospital`.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.linalg import null_space
from sklearn.linear_model import LogisticRegression

from napari_ibd.core.errors import CohortError
from napari_ibd.core.values import Array
from napari_ibd.study.cohort.cohort import Cohort
from napari_ibd.training.folds import Fold

STRONGER = 10
"""The factor on a linear head's penalty under balanced weights, where a few patches weigh much."""
COMPONENTS, KEPT = 16, 5
FINDING_PENALTY = 300


def comparable(table: pd.DataFrame) -> bool:
    """Whether two hospitals share a class. If not, hospital and finding cannot be told apart."""
    return bool((table.groupby("train")["hospital"].nunique() > 1).any())


def check_hospitals(cohort: Cohort) -> None:
    if bare := next((slide for slide in cohort.slides if not slide.hospital), None):
        raise CohortError(f"{cohort.source}: names no hospital for {bare.name}. Give each row one.")
    if len({slide.hospital for slide in cohort.slides}) < 2:
        raise CohortError(
            f"{cohort.source}: has one hospital only, so none can be held out, balanced or erased. "
            "Add a second, or use folds by patient and the remedy augment."
        )


def check_comparable(cohort: Cohort, tables: Iterable[pd.DataFrame], folds: Sequence[Fold]) -> None:
    for table in tables:
        if not all(comparable(table[table["patient"].isin(fold.train)]) for fold in folds):
            raise CohortError(
                f"{cohort.source}: balance and erase need a yes, or a no, from two hospitals among "
                "the training patients of every fold. Add such patients, or use the remedy augment."
            )


def balanced(values: Array, hospitals: Array | str = "") -> Array:
    """Weights under which yes and no count alike, within each hospital that has both."""
    table = pd.DataFrame({"value": values, "hospital": hospitals})
    weights = table.groupby("hospital").transform("size") / table.groupby(list(table)).transform(
        "size"
    )
    weights *= len(table) / 2 / weights.groupby(table["value"]).transform("sum")
    return np.array(weights, np.float32)


def erasure(standard: Array, table: pd.DataFrame) -> Array:
    """A matrix that takes standardised embeddings to a few features in which hospitals look alike.

    The shifts between hospitals are measured within each class, so that the finding is not taken
    for one, and projected away. What is kept of the rest is the finding's own direction, and those
    principal components in which the hospitals also spread most alike.
    """
    values, hospitals = table["train"].to_numpy(), table["hospital"].to_numpy()
    weights = balanced(values, hospitals)
    cells = [
        ((values == value) & (hospitals == hospital), values == value)
        for value, hospital in dict.fromkeys(zip(values, hospitals, strict=True))
    ]
    shifts = [
        standard[cell].mean(0, float) - standard[every].mean(0, float) for cell, every in cells
    ]
    rest = null_space(np.array(shifts), rcond=1e-6)
    points = standard @ rest
    line = LogisticRegression(alpha=FINDING_PENALTY, max_iter=2000).fit(points, values, weights)

    variances, axes = np.linalg.eigh(np.cov(points.T, aweights=weights))
    white = axes[:, -COMPONENTS:] / np.sqrt(variances[-COMPONENTS:].clip(0) + 1e-6)
    # Disease may well spread differently from hospital to hospital, and it has its own direction.
    white = white @ null_space([(weights * (2 * values - 1)) @ points @ white])
    components = points @ white
    unlike = np.zeros((white.shape[1],) * 2)
    for cell, every in cells:
        gap = np.cov(components[cell].T, ddof=0) - np.cov(components[every].T, ddof=0)
        unlike += cell.sum() * gap @ gap
    kept = np.column_stack([line.coef_[0], white @ np.linalg.eigh(unlike)[1][:, :KEPT]])
    return np.asarray(rest @ kept / ((points @ kept).std(0) + 1e-6), np.float32)
