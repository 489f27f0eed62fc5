"""Pen and debris, told from H&E by colour: both stains absorb green more than red or blue."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_ibd.core.values import Array
from napari_ibd.tissue.blocks import to_blocks, to_pixels
from napari_ibd.tissue.stain import UNIT
from napari_ibd.tissue.tissue import DUST, PEN

_NEIGHBOURS = np.ones((3, 3), np.uint8)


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
    """Debris is sought within the mask only."""
    blocks = to_blocks(density).astype(np.float32) / UNIT
    pen = to_pixels(_pen(blocks) * np.uint8(PEN), mask.shape)
    debris: Array = to_pixels(_grey(blocks) * np.uint8(DUST), mask.shape) & mask
    artifacts = cv2.copyTo(pen, pen, debris)
    clean = mask * (artifacts == 0)
    return Sorted(artifacts, clean, clean)


def _pen(blocks: Array) -> Array:
    """Strokes of a colour that no tissue has, with their thinner parts and their rims."""
    red, green, blue = cv2.split(blocks)
    grey = np.minimum(red, blue)
    blue_or_green = (red > green + 0.1) | ((red > 1.8) & (red > 0.96 * green))
    black = (grey > 1.1) & (grey > 0.68 * green)
    strokes = cv2.erode((blue_or_green | black).view(np.uint8), _NEIGHBOURS)
    if not strokes.any():
        return strokes
    # Over tissue, ink can be the colour of dense nuclei, so it counts only as part of a stroke.
    inky = blue_or_green | ((grey > 0.5) & (grey > 0.65 * green))
    inky |= (red > 1.5) & (red > 0.75 * green)
    return cv2.dilate(_reached(inky, strokes), _NEIGHBOURS)


def _reached(mask: Array, seeds: Array) -> Array:
    """The pieces of the mask that hold a seed."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    pieces = labels.astype(np.intp)
    seeded = np.zeros(count, np.uint8)
    seeded[pieces[seeds > 0]] = 1
    return seeded.take(pieces)


def _grey(blocks: Array) -> Array:
    """Where a block and its neighbours absorb green little more than red and blue."""
    red, green, blue = cv2.split(cv2.blur(blocks, (3, 3)))
    grey: Array = np.minimum(red, blue) > 0.8 * green
    return grey
