"""Samples of any number and depth as 8-bit RGB."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import ceil, log2
from typing import Literal

import numpy as np

from napari_ibd.core.values import Array, Pixels
from napari_ibd.slides.level import BLACK, WHITE, Colour, DamagedTile, Level
from napari_ibd.slides.source import LARGEST_TILE_BYTES, LONGEST_SIDE

RGB = ((255, 0, 0), (0, 255, 0), (0, 0, 255))
DYES = (*RGB[::-1], (255, 0, 255), (0, 255, 255), (255, 255, 0), (255, 128, 0))
"""For channels that state no colours. No more than these are shown."""
SAMPLED_TILES = 16

type Alpha = Literal["straight", "premultiplied"] | None


@dataclass(frozen=True)
class Raster:
    """One level as its file keeps it."""

    width: int
    height: int
    tile: tuple[int, int]
    """Its height and width."""
    dtype: np.dtype[np.generic]
    read: Callable[[int, int], Array | None]
    """The tile at a row and column, with channels last, or None where nothing was scanned."""


def paint(
    rasters: Sequence[Raster], count: int, colours: Sequence[Colour] = (), alpha: Alpha = None
) -> list[Level]:
    """Levels, finest first, of `count` channels. With `alpha`, the last of them is that."""
    for raster in rasters:
        if raster.dtype.kind not in "buif":
            raise ValueError(f"its samples are {raster.dtype}")
        if not all(0 < side <= LONGEST_SIDE for side in (raster.width, raster.height)):
            raise ValueError(f"its sides must be 1 to {LONGEST_SIDE:,} px")
        tile_bytes = raster.tile[0] * raster.tile[1] * max(count * raster.dtype.itemsize, 3)
        if not 0 < tile_bytes <= LARGEST_TILE_BYTES:
            raise ValueError(f"its tiles must be under {LARGEST_TILE_BYTES >> 20} MiB each")
    palette = Palette(rasters[-1], count - bool(alpha), colours, alpha)
    return [PaintedLevel(raster, palette) for raster in rasters]


class Palette:
    """Red, green and blue stay as they are, and any other channels are laid over each other."""

    def __init__(self, coarsest: Raster, count: int, colours: Sequence[Colour], alpha: Alpha):
        if len(colours) != count or len(set(colours)) == 1:
            colours = {1: (WHITE,), 3: RGB}.get(count, DYES[:count])
        self.in_colour = sorted(colours) == sorted(RGB)
        self._colours, self._coarsest, self._alpha = tuple(colours), coarsest, alpha

    def __call__(self, samples: Array) -> Pixels:
        channels = samples[..., : len(self._colours)]
        if self._colours == RGB and samples.dtype == np.uint8 and not self._alpha:
            return channels
        light = np.nan_to_num(channels / self._brightest).clip(0, 1)
        pixels = light.astype(np.float32) @ np.array(self._colours, np.float32)
        if self._alpha:
            opaque = np.iinfo(samples.dtype).max if samples.dtype.kind in "ui" else 1
            cover = samples[..., len(self._colours), None] / np.float32(opaque)
            pixels = pixels * (cover if self._alpha == "straight" else 1) + 255 * (1 - cover)
        return np.rint(pixels.clip(0, 255)).astype(np.uint8)

    @cached_property
    def _brightest(self) -> Array:
        """The value of each channel that shows at full strength. Cameras rarely use all 16 bits."""
        if self._coarsest.dtype == np.uint8:
            return np.array(255, np.float32)
        middle, peak = np.percentile(self._sample(), (50, 99.9), axis=0)
        if (middle < peak / 4).any():  # Signal on a dark field.
            return np.array(np.where(peak > 0, peak, peak.max()), np.float32)
        return np.array(2.0 ** ceil(log2(peak.max() or 1)), np.float32)

    def _sample(self) -> Array:
        raster, count = self._coarsest, len(self._colours)
        grid = ceil(raster.height / raster.tile[0]), ceil(raster.width / raster.tile[1])
        found = [np.zeros((1, count))]
        # Steps of the golden ratio spread over a grid of any shape.
        for index in {int(n * 0.618 % 1 * grid[0] * grid[1]) for n in range(SAMPLED_TILES)}:
            with suppress(DamagedTile):
                if (tile := raster.read(*divmod(index, grid[1]))) is not None:
                    found.append(tile[::4, ::4, :count].reshape(-1, count))
        return np.nan_to_num(np.concat(found)).clip(0)


class PaintedLevel(Level):
    def __init__(self, raster: Raster, palette: Palette) -> None:
        background = WHITE if palette.in_colour else BLACK
        super().__init__(raster.width, raster.height, raster.tile, background)
        self.in_colour = palette.in_colour
        self._read, self._palette = raster.read, palette

    def decode(self, row: int, column: int) -> Pixels:
        samples = self._read(row, column)
        return self.blank() if samples is None else self._palette(samples)


def is_dark_field(pixels: Pixels) -> bool:
    """Much of it is black, and what is lit is not pale as glass and tissue are.

    So a brightfield scan with black around it is none.
    """
    step = max(pixels.shape) // 256 + 1
    sample = pixels[::step, ::step].reshape(-1, 3)
    lit = sample[sample.max(axis=1) > 50]
    return bool(len(lit) < 0.75 * len(sample) and (lit.min(axis=1) > 100).sum() <= 0.2 * len(lit))
