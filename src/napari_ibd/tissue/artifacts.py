"""From the artifact CNN's chances for each block to a class for each pixel."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_ibd.core.values import Array
from napari_ibd.tissue.blocks import to_blocks, to_pixels
from napari_ibd.tissue.tissue import BLUR, BUBBLE, EDGE, FOLD, GLASS, PEN, TISSUE
from napari_ibd.tissue.unet import predict

_SURELY_NOT, _SURELY = 0.25, 0.85
"""Chances of being tissue. A lesion lost costs more than a speck kept."""
_LEAST_SURE_BLOCKS, _LEAST_SURE_SHARE = 12, 0.2
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_STROKE = np.ones((15, 15), np.uint8)
_VOTERS = (41, 41)


@dataclass(frozen=True, eq=False)
class Sorted:
    """A mask of all that is stained, by what it is. The rasters are uint8."""

    artifacts: Array
    """Each pixel's artifact class, or 0."""
    tissue: Array
    """255 on tissue, spoiled or not."""
    seen: Array
    """255 on the tissue that no ink, edge or dust hides."""

    @classmethod
    def unfiltered(cls, mask: Array) -> Sorted:
        return cls(np.zeros_like(mask), mask, mask)


def find_artifacts(density: Array, mask: Array, *, sharp: bool) -> Sorted:
    """Unless the overview is `sharp`, it was enlarged, and blur cannot be judged."""
    chances, beneath = predict(density)
    if not sharp:
        chances[TISSUE] += chances[BLUR]
        chances[BLUR] = 0
    filled = to_blocks(mask) > 127
    other = _not_tissue(chances[TISSUE], to_blocks(density), filled)
    kinds = _kinds(chances, other)
    background = _morph(other, cv2.MORPH_ERODE, _NEIGHBOURS)
    in_tissue = np.isin(kinds, (FOLD, BLUR))
    seen = np.where(kinds == GLASS, ~background, in_tissue | ((kinds == BUBBLE) & beneath))
    # Opaque ink shows nothing beneath it, but tissue on both sides of a stroke goes on under it.
    beneath |= _morph(seen & filled, cv2.MORPH_CLOSE, _STROKE)
    rasters = kinds, (seen | (beneath & (kinds != GLASS))) * np.uint8(255), seen * np.uint8(255)
    return Sorted(*(to_pixels(blocks, mask.shape) & mask for blocks in rasters))


def _not_tissue(chance: Array, density: Array, filled: Array) -> Array:
    """Doubtful blocks go only as part of a sure artifact, or if grey, which no stain of H&E is."""
    red, green, blue = cv2.split(cv2.blur(density.astype(np.float32), (3, 3)))
    doubtful = chance < _SURELY
    grey = doubtful & (np.minimum(red, blue) > 0.8 * green)
    sure = grey | (chance < _SURELY_NOT)
    count, labels = cv2.connectedComponents((filled & doubtful).view(np.uint8))
    pieces = labels.astype(np.intp)
    least = np.maximum(_LEAST_SURE_SHARE * np.bincount(pieces.ravel()), _LEAST_SURE_BLOCKS)
    spreads = np.bincount(pieces[filled & sure], minlength=count) >= least
    other: Array = spreads[pieces] | grey | (sure & ~filled)
    return other


def _kinds(chances: Array, other: Array) -> Array:
    """Each block's artifact, or glass. Neighbours vote, as black ink and an edge look alike."""
    artifact = other & (chances[GLASS] < chances[PEN:].max(axis=0))
    votes = [
        cv2.blur(chance * artifact, _VOTERS)[artifact] * chance[artifact] ** 0.25
        for chance in chances[PEN:]
    ]
    kinds = np.zeros(other.shape, np.uint8)
    kinds[artifact] = PEN + np.argmax(votes, axis=0)
    # A stroke's rim is too faint to tell from tissue, and would be left as a sliver of it.
    return np.where(artifact, kinds, cv2.dilate(kinds * np.isin(kinds, (PEN, EDGE)), _NEIGHBOURS))


def _morph(blocks: Array, way: int, shape: Array) -> Array:
    return cv2.morphologyEx(blocks.view(np.uint8), way, shape) > 0
