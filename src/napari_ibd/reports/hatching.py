"""Stripes over the patches that are unlike what a model was trained on."""

import numpy as np

from napari_ibd.core.lazy import LazyImage
from napari_ibd.core.values import Array, Pixels
from napari_ibd.inference.scores import Scores

COLOUR, OPACITY = "#000000", 0.6
PERIOD, THICKNESS = 22, 2
"""In the image's own pixels, so that stripes look alike at every zoom."""


class Hatching(LazyImage):
    """1 on a stripe. A pixel is `down` level-0 pixels wide, and belongs to the nearest patch."""

    dtype = np.dtype(np.uint8)
    chunks = (256, 256)

    def __init__(self, scores: Scores, down: float, shape: tuple[int, ...] = ()) -> None:
        self.grid, self.down, self.shape = scores.patches.grid, down, shape
        self.marked = scores.unfamiliar.reshape(self.grid.shape)

    def window(self, left: int, top: int, width: int, height: int) -> Array:
        rows, columns = np.arange(top, top + height), np.arange(left, left + width)
        stride = self.grid.frame.downsample(self.grid.stride_um)
        cells = [
            np.rint(((at + 0.5) * self.down - self.grid.size / 2) / stride).clip(0, count - 1)
            for at, count in zip((rows, columns), self.grid.shape, strict=True)
        ]
        marked = self.marked[cells[0].astype(int)][:, cells[1].astype(int)]
        stripes = (np.arange(PERIOD)[:, None] + columns) % PERIOD < THICKNESS
        return np.asarray(marked & stripes[rows % PERIOD], np.uint8)


def hatched(pixels: Pixels, scores: Scores, x: int, y: int, width: int) -> Pixels:
    """`pixels` show `width` level-0 pixels from `x`, `y`."""
    (rows, columns), down = pixels.shape[:2], width / pixels.shape[1]
    stripes = Hatching(scores, down).window(round(x / down), round(y / down), columns, rows)
    return np.asarray(pixels * (1 - OPACITY * stripes[..., None]), np.uint8)
