"""Find where the shape of one fragment comes again. Points are complex numbers, x + iy."""

from functools import reduce

import cv2
import numpy as np

from napari_ibd.core.values import Array

ANGLES = range(-32, 33, 8)
"""The degrees by which one section may be turned against another."""

_LEAST_LIKENESS = 0.35
_MOST_REPEATS = 32


def find_repeats(numbers: Array, number: int) -> Array:
    """The centres of this fragment and of its likely repeats, the most alike first."""
    y, x = np.nonzero(numbers == number)
    if not len(x):
        return np.array([])
    centre = np.round(x.mean() + 1j * y.mean())
    shape = x + 1j * y - centre
    tissue = (numbers > 0).astype(np.float32)
    likeness = reduce(np.maximum, (_likeness(tissue, shape, angle) for angle in ANGLES))
    centres = {number: centre}
    for peak in _peaks(likeness):
        covered = np.bincount(look_up(numbers, peak + shape))
        centres.setdefault(int(covered[1:].argmax()) + 1, peak)
    return np.array(list(centres.values())[:_MOST_REPEATS])


def look_up(raster: Array, points: Array) -> Array:
    """The raster's value at each point. Its border, which is empty, stands for all beyond."""
    y = np.rint(points.imag).astype(int).clip(0, raster.shape[0] - 1)
    x = np.rint(points.real).astype(int).clip(0, raster.shape[1] - 1)
    values: Array = raster[y, x]
    return values


def _likeness(tissue: Array, shape: Array, angle: float) -> Array:
    """At each place, the share of the turned shape that is tissue, less what spills over it."""
    reach = int(np.abs(shape).max()) + 3
    inside: Array = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    inside[shape.imag.astype(int) + reach, shape.real.astype(int) + reach] = 1
    turn = cv2.getRotationMatrix2D((reach, reach), angle, 1)
    inside = cv2.warpAffine(inside, turn, inside.shape)
    around = cv2.dilate(inside, np.ones((5, 5), np.uint8))
    kernel = (2 * inside - around) / len(shape)
    return cv2.filter2D(tissue, -1, kernel, borderType=cv2.BORDER_CONSTANT)


def _peaks(likeness: Array) -> Array:
    """The local maxima, the highest first."""
    highest = cv2.dilate(likeness, np.ones((7, 7), np.uint8))
    y, x = np.nonzero((likeness == highest) & (likeness > _LEAST_LIKENESS))
    peaks: Array = (x + 1j * y)[np.argsort(-likeness[y, x])]
    return peaks
