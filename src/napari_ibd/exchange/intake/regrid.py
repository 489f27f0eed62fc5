"""Another program's patches on a grid from the slide's origin, which is all that a result has."""

from math import sqrt

import numpy as np

from napari_ibd.core.geometry import Frame, Grid
from napari_ibd.core.values import Array

MOST_CELLS = 2_000_000
CELLS_A_SIDE = 4
"""Of a patch that has to be resampled."""
MOST_OVERLAP = 0.9

type Laid = tuple[Grid, Array, Array]
"""A grid, the numbers of its cells that have values, and those values."""


def on_grid(frame: Frame, boxes: Array, values: Array) -> Laid | None:
    """Where each patch is a cell of its own on one grid, to within a pixel."""
    corners, sides = boxes[:, :2], boxes[:, 2:] - boxes[:, :2]
    size = float(np.median(sides))
    gaps = np.diff(np.unique([0, *corners.ravel()]))
    overlapping = len(gaps) and gaps.min() < size - 1
    stride = gaps[gaps <= gaps.min() + 1].mean() if overlapping else size
    if np.abs(sides - size).max() > 1 or stride < max(size * (1 - MOST_OVERLAP) - 1, 1):
        return None
    steps = np.rint(corners / stride).astype(int)
    if steps.any():  # A stride need not be whole, and then each corner was rounded on its own.
        stride = (steps * corners).sum() / (steps**2).sum()
    grid = Grid(frame, size * frame.mpp, stride * frame.mpp)
    rows, columns = grid.shape
    fits = np.abs(steps * stride - corners).max() <= 1 and stride <= size + 1
    if not fits or rows * columns > MOST_CELLS or not (steps.min() >= 0 and stride >= 1):
        return None
    numbers = steps[:, 1] * columns + steps[:, 0]
    alone = len(np.unique(numbers)) == len(numbers)
    return (grid, numbers, values) if alone and (steps < (columns, rows)).all() else None


def resampled(frame: Frame, boxes: Array, values: Array) -> Laid:
    """Smaller cells, each with the mean of the patches over its centre."""
    size = float(np.median(boxes[:, 2:] - boxes[:, :2]))
    finest = sqrt(frame.width * frame.height / MOST_CELLS)
    side = max(min(size, max(frame.width, frame.height)) / CELLS_A_SIDE, finest, 1)
    grid = Grid(frame, side * frame.mpp, side * frame.mpp)
    limits = np.array(grid.shape[::-1])
    starts = np.rint(boxes[:, :2] / side).clip(0, limits - 1).astype(int)
    ends = np.rint(boxes[:, 2:] / side).clip(starts + 1, limits).astype(int)
    totals = np.zeros((*grid.shape, values.shape[1]), np.float32)
    counts = np.zeros(grid.shape, int)
    for (left, top), (right, bottom), own in zip(starts, ends, values, strict=True):
        totals[top:bottom, left:right] += own
        counts[top:bottom, left:right] += 1
    return grid, np.flatnonzero(counts), totals[counts > 0] / counts[counts > 0, None]
