"""A slide's pyramid as a screen needs it."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from napari_ibd.core.lazy import LazyImage
from napari_ibd.core.values import Pixels
from napari_ibd.slides.level import Level, ReducedLevel

BAND = 256


class ScreenLevel(LazyImage):
    """Read on all cores, as a person is waiting. Through Dask that takes several times as long."""

    dtype = np.dtype(np.uint8)
    chunks = (BAND, BAND, 3)

    def __init__(self, level: Level) -> None:
        self.level, self.shape = level, level.shape

    def window(self, left: int, top: int, width: int, height: int) -> Pixels:
        pixels = np.empty((height, width, 3), np.uint8)

        def fill(row: int) -> None:
            self.level.fill(pixels[row : row + BAND], left, top + row)

        with ThreadPoolExecutor(os.process_cpu_count()) as pool:
            list(pool.map(fill, range(0, height, BAND)))
        return pixels


def screen_levels(pyramid: Sequence[Level]) -> list[ScreenLevel]:
    """With a level between any that lie 4x apart, or a view could hold 16 times what it shows."""
    levels = [pyramid[0]]
    for finer, coarser in pairwise(pyramid):
        if finer.shape[1] > 3 * coarser.shape[1]:
            levels.append(ReducedLevel(finer, 2))
        levels.append(coarser)
    return list(map(ScreenLevel, levels))
