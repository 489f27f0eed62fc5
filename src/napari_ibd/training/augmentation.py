"""Random changes to a batch of uint8 patches. They are drawn on the CPU and applied anywhere."""

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch import Tensor

from napari_ibd.core.values import Array

TO_GREY = np.tile([0.299, 0.587, 0.114], (3, 1))


def flipped(pixels: Array, rng: Generator) -> Array:
    """Each patch in one of its eight orientations."""
    mirrors = (patch[:: rng.choice([1, -1])] for patch in pixels)
    return np.array([np.rot90(patch, int(rng.integers(4))) for patch in mirrors])


def mirrored(pixels: Tensor, which: Tensor) -> Tensor:
    return torch.where(which.view(-1, 1, 1, 1), pixels.flip(2), pixels)


def draw_colours(count: int, strength: float, hue: float, rng: Generator) -> Array:
    """Jitter of brightness, contrast, saturation and hue, as two matrices for each patch.

    One acts on a pixel, the other on the patch's mean colour. `hue` is in turns about grey.
    """
    brightness, contrast, saturation = rng.uniform(1 - strength, 1 + strength, (3, count, 1, 1))
    angles = 2 * np.pi * rng.uniform(-hue, hue, count)
    turn = Rotation.from_rotvec(np.outer(angles, np.full(3, 3**-0.5))).as_matrix()
    own = contrast * turn @ (saturation * np.eye(3) + (1 - saturation) * TO_GREY)
    return np.stack([brightness * own, brightness * (1 - contrast) * TO_GREY]).astype(np.float32)


def recoloured(pixels: Tensor, colours: Tensor) -> Tensor:
    """With what `draw_colours` gave."""
    own, shared = colours.mT
    values = pixels.flatten(1, 2).float()
    changed = torch.baddbmm(values.mean(1, keepdim=True) @ shared, values, own)
    return changed.round_().clamp_(0, 255).byte().view(pixels.shape)
