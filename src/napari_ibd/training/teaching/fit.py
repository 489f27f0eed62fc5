"""Logistic regression on embeddings, as a belief that ratings update.

It has no bias: a direction in which all patches look alike stands in for one. Grad-CAM cannot
show a bias, so this way its cells add up to the logit, and normal tissue stays cold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from napari_ibd.core.values import Array

FREEDOM, FREEDOM_OF_BASE = 2.0, 1.0
"""How far, in log-odds, ratings are expected to move all patches together, and to set one apart:
from scratch, and in a correction."""
SHORTLIST = 0.05
"""The share of unrated patches, the least sure, that a proposal is chosen from."""
_POOLS = ThreadpoolController()


def on_one_core() -> Any:
    """Small products that are spread over cores take 50 times as long while any core is busy."""
    return _POOLS.limit(limits=1, user_api="blas")


@dataclass(frozen=True, eq=False)
class Rows:
    """Patches as a fit sees them."""

    features: Array
    offsets: Array
    """The base model's calibrated logits, or zeros."""
    values: Array
    """1, 0, or NaN where nothing is said."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, which: Array) -> Rows:
        return Rows(self.features[which], self.offsets[which], self.values[which])

    @classmethod
    def joined(cls, parts: Sequence[Rows]) -> Rows:
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def logits(self, weights: Array) -> Array:
        return np.asarray(self.offsets + np.vecdot(self.features, weights))


@dataclass(frozen=True, eq=False)
class Belief:
    """A Gaussian over the weights."""

    weights: Array
    basis: Array
    """Maps a standard normal onto the weights' departure from `weights`."""

    @classmethod
    def prior(cls, moments: Array, *, correcting: bool = False) -> Belief:
        """Before any rating. `moments` are those of patches at large, rated or not."""
        count, total, squares = moments
        mean = total / count
        # What is added keeps patches that are all alike from dividing by zero.
        variance = squares / count - mean**2 * (1 - 1e-6) + 1e-12
        constant = mean / (variance.mean() + mean @ mean)
        centred = (np.eye(len(mean)) - np.outer(constant, mean)) / variance.sum() ** 0.5
        basis = np.column_stack([centred, constant]) * (FREEDOM_OF_BASE if correcting else FREEDOM)
        return cls(np.zeros(len(mean), np.float32), basis.astype(np.float32))

    def fit(self, rows: Rows) -> Array:
        """The likeliest weights once these ratings are known too."""
        start = rows.logits(self.weights).astype(float)

        def loss(z: Array) -> tuple[float, Array]:
            logits = start + rows.features @ (self.basis @ z.astype(np.float32))
            errors = (expit(logits) - rows.values).astype(np.float32)
            misfit = (np.logaddexp(0, logits) - logits * rows.values).sum()
            return misfit + z @ z / 2, errors @ rows.features @ self.basis + z

        with on_one_core():
            z = minimize(loss, np.zeros(len(self.basis.T)), jac=True, method="L-BFGS-B", tol=1e-6).x
            return np.asarray(self.weights + self.basis @ z, np.float32)

    def after(self, rows: Rows) -> Belief:
        """A belief that stands in for these ratings from now on (Laplace's approximation)."""
        weights = self.fit(rows)
        p = expit(rows.logits(weights))
        inputs = rows.features @ self.basis
        inputs *= np.sqrt(p * (1 - p))[:, None]
        root = cholesky(inputs.T @ inputs + np.eye(inputs.shape[1]), lower=True)
        return Belief(weights, solve_triangular(root, self.basis.T, lower=True).T.astype("f4"))


def moments(features: Array) -> Array:
    """Count, sum and sum of squares of each feature. Those of several slides add up."""
    return np.stack([(features.astype(float) ** power).sum(0) for power in range(3)])


def most_useful(rows: Rows, weights: Array, unrated: Array) -> int:
    """The row to rate next: the most typical of those whose answer is least sure.

    An odd patch is often unsure too, but its answer says little about any other.
    """
    rows_left, sureness = np.flatnonzero(unrated), np.abs(rows.logits(weights))[unrated]
    unsure = rows_left[sureness <= np.quantile(sureness, SHORTLIST)]
    oddness = np.linalg.norm(rows.features[unsure] - rows.features.mean(0), axis=1)
    return int(unsure[oddness.argmin()])
