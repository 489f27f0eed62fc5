"""Which pixels are darker than glass, and the solid shapes that they make."""

import cv2
import numpy as np

from napari_ibd.core.values import Array
from napari_ibd.tissue.blocks import OVERVIEW_MPP
from napari_ibd.tissue.stain import UNIT

_THRESHOLD_RANGE = (0.04 * UNIT, 0.12 * UNIT)
_LARGEST_LUMEN_UM2 = 30_000
_CLOSING = cv2.getStructuringElement(cv2.MORPH_RECT, (3, 3))


def stained(density: Array) -> Array:
    """255 where green, which both stains absorb most, is darker than glass.

    Otsu's threshold lies midway between glass and average tissue, above mucin and loose
    stroma, so it is halved. It also splits whatever it is given, so it is bounded: from below
    for a blank slide, from above for an image that is all tissue or has dark ink.
    """
    green = cv2.extractChannel(density, 1)
    otsu, _ = cv2.threshold(green[::3, ::3], 0, 255, cv2.THRESH_OTSU)
    threshold = float(np.clip(otsu / 2, *_THRESHOLD_RANGE))
    return cv2.threshold(green, threshold, 255, cv2.THRESH_BINARY)[1]


def solid(mask: Array) -> Array:
    """The mask with its goblet cells and crypt lumens filled. Wider gaps stay glass."""
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _CLOSING)
    rings, _ = cv2.findContours(closed, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    largest = _LARGEST_LUMEN_UM2 / OVERVIEW_MPP**2
    # Only the ring around a hole runs the way that gives a positive area.
    lumens = [ring for ring in rings if 0 < cv2.contourArea(ring, oriented=True) < largest]
    return cv2.fillPoly(closed, lumens, (255,))
