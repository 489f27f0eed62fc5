"""Pen and debris, told from H&E by colour: both stains absorb green more than red or blue."""

import cv2
import numpy as np

from napari_ibd.core.values import Array
from napari_ibd.tissue.blocks import to_blocks, to_pixels
from napari_ibd.tissue.stain import UNIT

ARTIFACTS = ("pen", "debris")
PEN, DEBRIS = 2, 3

_NEIGHBOURS = np.ones((3, 3), np.uint8)


def find_artifacts(density: Array, mask: Array) -> Array:
    """uint8: each pixel's artifact class, or 0. Debris is sought within the mask only."""
    blocks = to_blocks(density).astype(np.float32) / UNIT
    pen = to_pixels(_pen(blocks) * np.uint8(PEN), mask.shape)
    debris = to_pixels(_grey(blocks) * np.uint8(DEBRIS), mask.shape) & mask
    return cv2.copyTo(pen, pen, debris)


def _pen(blocks: Array) -> Array:
    """Strokes of a colour that no tissue has, with their fainter rims."""
    red, green, blue = cv2.split(blocks)
    blue_or_green = red > green + 0.1
    navy = (red > 1.8) & (red > 0.9 * green)
    black = (red > 1.1) & (blue > 1.1) & (blue > 0.65 * green)
    ink = (blue_or_green | navy | black).view(np.uint8)
    strokes = cv2.morphologyEx(ink, cv2.MORPH_OPEN, _NEIGHBOURS)
    return cv2.dilate(strokes, _NEIGHBOURS, iterations=2)


def _grey(blocks: Array) -> Array:
    """Where a block and its neighbours absorb green little more than red and blue."""
    red, green, blue = cv2.split(cv2.blur(blocks, (3, 3)))
    grey: Array = np.minimum(red, blue) > 0.8 * green
    return grey
