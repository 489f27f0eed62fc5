"""Logistic regression on embeddings, as a belief that ratings update."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.special import expit

from napari_ibd.core.values import Array

FREEDOM = 4.0
"""How far, in log-odds, a patch's logit is expected to lie from the average patch's."""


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


@dataclass(frozen=True, eq=False)
class Belief:
    """A Gaussian over the weights, of which the last is the bias."""

    weights: Array
    basis: Array
    """Maps a standard normal onto the weights, as they were known before `learned`."""
    learned: Rows | None = None

    @classmethod
    def prior(cls, moments: Array, freedom: float = FREEDOM) -> Belief:
        """Before any rating. `moments` are those of patches at large, rated or not."""
        count, total, squares = moments
        mean = total / count
        variance = (squares / count - mean**2).clip(0)
        # The added mean keeps a feature that hardly varies from counting as much as the rest.
        variance += variance.mean() + 1e-12
        scale = freedom * np.sqrt(2 / (variance * len(mean)))
        basis = np.diag(np.append(scale, freedom))
        basis[-1, :-1] = -mean * scale
        return cls(np.zeros(len(basis), np.float32), basis.astype(np.float32))

    def logits(self, rows: Rows) -> Array:
        return np.asarray(rows.offsets + _apply(rows.features, self.weights))

    def after(self, rows: Rows) -> Belief:
        """The likeliest weights once these ratings are known too."""
        start, basis = self.logits(rows), self.spread

        def loss(z: Array) -> tuple[float, Array]:
            logits = start + _apply(rows.features, basis @ z.astype(np.float32)).astype(float)
            errors = (expit(logits) - rows.values).astype(np.float32)
            slope = np.append(errors @ rows.features, errors.sum()) @ basis
            return np.logaddexp(0, logits).sum() - logits @ rows.values + z @ z / 2, slope + z

        z = minimize(loss, np.zeros(basis.shape[1]), jac=True, method="L-BFGS-B", tol=1e-6).x
        return Belief(self.weights + basis @ z.astype(np.float32), basis, rows)

    @cached_property
    def spread(self) -> Array:
        """`basis`, narrowed by what was learned (Laplace's approximation)."""
        if self.learned is None:
            return self.basis
        p = expit(self.logits(self.learned))
        inputs = _apply(self.learned.features, self.basis)
        inputs *= np.sqrt(p * (1 - p))[:, None]
        root = cholesky((inputs.T @ inputs).astype(float) + np.eye(inputs.shape[1]), lower=True)
        return np.asarray(solve_triangular(root, self.basis.T, lower=True).T, np.float32)


def moments(features: Array) -> Array:
    """Count, sum and sum of squares of each feature. Those of several slides add up."""
    return np.stack([(features.astype(float) ** power).sum(0) for power in range(3)])


def most_useful(belief: Belief, rows: Rows, candidates: Array) -> int:
    """The one among the `candidates` of `rows` to rate next."""
    return int(candidates[np.abs(belief.logits(rows[candidates])).argmin()])


def _apply(features: Array, weights: Array) -> Array:
    return np.asarray(features @ weights[:-1] + weights[-1])
