"""Where a model's training embeddings lie, and how far any other is from them."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import normalize

from napari_ibd.core.values import Array

AXES = 128
SHRINKAGE = 0.1
"""Each variance moves this far toward their mean, so that a few patches make a summary too."""


@dataclass(frozen=True, eq=False)
class Summary:
    """A Gaussian over embeddings scaled to unit length, as in Müller and Hein's Mahalanobis++."""

    mean: Tensor
    axes: Tensor
    """The principal ones, as columns."""
    spreads: Tensor
    """Along each axis, and last in any other direction."""

    @classmethod
    def of(cls, embeddings: Array) -> Summary:
        points = _on_sphere(embeddings).double()
        variances, axes = torch.linalg.eigh(points.T.cov(correction=0))
        variances, count = variances.flip(0).clamp_min(0), min(AXES, len(variances) - 1)
        kept = torch.cat([variances[:count], variances[count:].mean(0, keepdim=True)])
        spreads = (kept.lerp(variances.mean(), SHRINKAGE) + 1e-12).sqrt()
        return cls(points.mean(0).float(), axes.flip(1)[:, :count].float(), spreads.float())

    def distance(self, embeddings: Array) -> Array:
        """Mahalanobis's."""
        offsets = _on_sphere(embeddings) - self.mean
        along = offsets @ self.axes
        beside = (offsets - along @ self.axes.T).norm(dim=1, keepdim=True)
        lengths: Array = (torch.cat([along, beside], 1) / self.spreads).norm(dim=1).numpy()
        return lengths

    def in_units_of(self, distance: float) -> Summary:
        return replace(self, spreads=self.spreads * distance)


def _on_sphere(embeddings: Array) -> Tensor:
    return normalize(torch.tensor(embeddings, dtype=torch.float32))
