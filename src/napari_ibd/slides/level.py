"""One level of a pyramid, read through a cache of decoded tiles."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from itertools import count, product
from math import ceil
from threading import Condition
from typing import cast

import cv2
import numpy as np
from cachetools import LRUCache, cached

from napari_ibd.core.lazy import LazyImage
from napari_ibd.core.values import Pixels

type Colour = tuple[int, int, int]

WHITE, BLACK = (255, 255, 255), (0, 0, 0)
CACHE_BYTES = 96 * 2**20
"""Shared by all open slides, so memory does not grow with their number."""
KEPT_BYTES = 160 * 2**20
"""A second cache, for the coarse levels that take a pass over the whole slide to make."""

_serial = count()


def _remembered[F: Callable[..., Pixels]](limit: int) -> Callable[[F], F]:
    """A cache of tiles, in which threads wait for a tile that another is decoding."""
    remember = cached(
        LRUCache(limit, getsizeof=lambda tile: tile.nbytes),
        key=lambda level, row, column: (level._serial, row, column),
        condition=Condition(),
    )
    return cast("Callable[[F], F]", remember)


class DamagedTile(Exception):
    """A tile's bytes do not decode."""


class Level(LazyImage):
    dtype = np.dtype(np.uint8)
    in_colour = True
    """False where the file holds grey, or channels other than red, green and blue."""

    def __init__(
        self, width: int, height: int, tile: tuple[int, int], background: Colour = WHITE
    ) -> None:
        self.shape = (height, width, 3)
        self.chunks = (*tile, 3)
        self.background = background
        self.damaged: set[tuple[int, int]] = set()
        """Row and column of each tile that was asked for and could not be read."""
        self._serial = next(_serial)

    @abstractmethod
    def decode(self, row: int, column: int) -> Pixels:
        """One tile. It may reach past the level's edge."""

    def window(
        self, left: int, top: int, width: int, height: int, padding: Colour | None = None
    ) -> Pixels:
        """Pixels of this level, with `padding` or the background outside it."""
        pixels = np.empty((height, width, 3), np.uint8)
        if min(left, top) < 0 or left + width > self.shape[1] or top + height > self.shape[0]:
            pixels[:] = np.full((width, 3), padding or self.background, np.uint8)
        self.fill(pixels, left, top)
        return pixels

    def fill(self, pixels: Pixels, left: int, top: int) -> None:
        """Copy in the tiles that lie under `pixels`, when its corner is at `left`, `top`."""
        height, width = pixels.shape[:2]
        for row, column in self.tiles(left, top, width, height):
            tile = self._tile(row, column)
            y, x = row * self.chunks[0] - top, column * self.chunks[1] - left
            part = tile[max(-y, 0) : height - y, max(-x, 0) : width - x]
            pixels[max(y, 0) :, max(x, 0) :][: part.shape[0], : part.shape[1]] = part

    def tiles(self, left: int, top: int, width: int, height: int) -> Iterator[tuple[int, int]]:
        """Row and column of the tiles under a window."""
        return product(self._along(0, top, height), self._along(1, left, width))

    def is_damaged(self, left: int, top: int, width: int, height: int) -> bool:
        return not self.damaged.isdisjoint(self.tiles(left, top, width, height))

    def _along(self, axis: int, start: int, length: int) -> range:
        start, stop = max(start, 0), min(start + length, self.shape[axis])
        side = self.chunks[axis]
        return range(start // side, ceil(stop / side) if stop > start else 0)

    @_remembered(CACHE_BYTES)
    def _tile(self, row: int, column: int) -> Pixels:
        try:
            tile = self.decode(row, column)
        except DamagedTile:
            self.damaged.add((row, column))
            tile = self.blank()
        height, width = self.chunks[:2]
        return tile[: self.shape[0] - row * height, : self.shape[1] - column * width]

    def blank(self) -> Pixels:
        return np.full(self.chunks, self.background, np.uint8)


class ReducedLevel(Level):
    """A coarser level for a file that lacks one, averaged from a finer level when asked for."""

    def __init__(self, finer: Level, factor: int = 4) -> None:
        height, width = (ceil(side / factor) for side in finer.shape[:2])
        super().__init__(width, height, (256, 256), finer.background)
        self.finer, self.factor = finer, factor
        self.is_kept = factor > 2 and self.size < 0.9 * KEPT_BYTES

    def decode(self, row: int, column: int) -> Pixels:
        reduce = self._kept if self.is_kept else self._reduce
        return reduce(row, column)

    @_remembered(KEPT_BYTES)
    def _kept(self, row: int, column: int) -> Pixels:
        return self._reduce(row, column)

    def _reduce(self, row: int, column: int) -> Pixels:
        side = self.chunks[0] * self.factor
        pixels = self.finer.window(column * side, row * side, side, side)
        return resize(pixels, self.chunks[1], self.chunks[0])

    def is_damaged(self, left: int, top: int, width: int, height: int) -> bool:
        return self.finer.is_damaged(*(n * self.factor for n in (left, top, width, height)))


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    """The one resampling behind training, inference and Grad-CAM: area down, bilinear up."""
    if pixels.shape[:2] == (height, width):
        return pixels
    method = cv2.INTER_AREA if pixels.shape[1] > width else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=method), np.uint8)
