"""The colours of haematoxylin and eosin, as two unit rows, from the densities of tissue."""

import numpy as np

from napari_ibd.core.values import Array
from napari_ibd.tissue.stain import RUIFROK

SPARSITY, ROUNDS, MOST_PIXELS = 0.1, 40, 4000
LEAST_DEGREES_APART = 4


def macenko(density: Array) -> Array:
    """The extreme angles in the plane that holds most of the densities."""
    plane = np.linalg.eigh(density.T.astype(float) @ density)[1][:, :0:-1]
    plane[:, 0] *= np.sign(plane[:, 0].sum())
    along, across = (density @ plane).T
    angles = np.quantile(np.arctan2(across, along), [0.01, 0.99])
    return _ordered(np.column_stack([np.cos(angles), np.sin(angles)]) @ plane.T)


def vahadane(density: Array) -> Array:
    """A sparse non-negative factorisation, by coordinate descent from Ruifrok's colours."""
    density = density[:: len(density) // MOST_PIXELS + 1].astype(float)
    vectors, amounts = _unit(RUIFROK[:2]), np.zeros((2, len(density)))
    for _ in range(ROUNDS):
        overlap, along = vectors[0] @ vectors[1], vectors @ density.T - SPARSITY
        for stain in (0, 1) * 4:
            amounts[stain] = (along[stain] - overlap * amounts[1 - stain]).clip(0)
        for stain in (0, 1):
            rest = amounts[stain] @ density - (amounts[0] @ amounts[1]) * vectors[1 - stain]
            vectors[stain] = _unit(rest.clip(0) + 1e-9 * vectors[stain])
    return _ordered(vectors)


def _ordered(vectors: Array) -> Array:
    """Haematoxylin takes more red. Tissue of one colour cannot show two, and gets Ruifrok's."""
    if vectors[0] @ vectors[1] > np.cos(np.radians(LEAST_DEGREES_APART)):
        return _unit(RUIFROK[:2])
    return vectors[np.argsort(-vectors[:, 0])]


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
