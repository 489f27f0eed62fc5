"""Random changes to a batch of uint8 patches. They are drawn on the CPU and applied anywhere."""

from collections.abc import Iterable

import cv2
import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch import Tensor

from napari_ibd.core.values import Array
from napari_ibd.tissue.normalisation import remixed
from napari_ibd.tissue.stain import RUIFROK, USUAL_GLASS

TO_GREY = np.tile([0.299, 0.587, 0.114], (3, 1))
JITTER, HUE = 0.2, 0.05
STAIN_JITTER = 0.5
CROP_SIDE, LEAST_CROP_AREA = 128, 0.08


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


def changed(pixels: Array, variations: Iterable[str], rng: Generator) -> Array:
    """By a recipe's `variations`."""
    for name in variations:
        pixels = {"augment": _restained, "jitter": _jittered, "crop": _cropped}[name](pixels, rng)
    return pixels


def _restained(pixels: Array, rng: Generator) -> Array:
    """More or less of each of Ruifrok's stains, after Tellez et al. Glass stays as it is."""
    gains = rng.uniform(1 - STAIN_JITTER, 1 + STAIN_JITTER, (len(pixels), 1, 3))
    mixes = np.linalg.inv(RUIFROK) * gains @ RUIFROK
    return np.stack([remixed(mix, USUAL_GLASS, p) for mix, p in zip(mixes, pixels, strict=True)])


def _jittered(pixels: Array, rng: Generator) -> Array:
    colours = draw_colours(len(pixels), JITTER, HUE, rng)
    return recoloured(torch.from_numpy(pixels), torch.from_numpy(colours)).numpy()


def _cropped(pixels: Array, rng: Generator) -> Array:
    """A random part, at the 128 px of Sharma et al., and enlarged again to fit the network."""
    size = pixels.shape[1]

    def one(patch: Array) -> Array:
        side = round(size * rng.uniform(LEAST_CROP_AREA, 1) ** 0.5)
        top, left = rng.integers(size - side + 1, size=2)
        part = patch[top : top + side, left : left + side]
        small = cv2.resize(part, (min(CROP_SIDE, side),) * 2, interpolation=cv2.INTER_AREA)
        return cv2.resize(small, (size, size))

    return np.stack([one(patch) for patch in pixels])
