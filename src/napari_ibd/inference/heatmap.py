"""Patches' values as a lazy image over the slide."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from math import ceil

import numpy as np

from napari_ibd.core.geometry import Grid
from napari_ibd.core.lazy import LazyImage
from napari_ibd.core.values import Array

BEYOND_CELLS = 1e-3
"""The weight of a patch's margin outside its Grad-CAM cells: it counts only where it is alone."""


@dataclass(frozen=True)
class Cells:
    """Where the cells of a patch's map have their centres, as shares of the patch's side."""

    origin: float
    step: float


class Heatmap(LazyImage):
    """A float image from the slide's origin, at `mpp`, with NaN where no patch has a value.

    `values` holds a number for each of the patches `numbers`, or with `cells` a small map.
    Overlapping patches are blended. One stride is `pixels` wide, so all patches lie on the
    raster alike and are drawn together.
    """

    dtype = np.dtype(np.float32)
    chunks = (256, 256)

    def __init__(
        self,
        grid: Grid,
        numbers: Array,
        values: Array,
        pixels: int,
        cells: Cells | None = None,
        gain: float | None = None,
    ) -> None:
        """With a `gain`, the blend is multiplied by it and cut off at zero."""
        self.grid, self.numbers, self.values = grid, numbers, values
        self.pixels, self.cells, self.gain = pixels, cells, gain
        self.mpp = grid.stride_um / pixels
        self.shape = grid.frame.shape(self.mpp)
        self._span = ceil(round(grid.size_um / grid.stride_um, 6))

    def at(self, pixels: int) -> Heatmap:
        """The same map with `pixels` to a stride."""
        return Heatmap(self.grid, self.numbers, self.values, pixels, self.cells, self.gain)

    def window(self, left: int, top: int, width: int, height: int) -> Array:
        n, span = self.pixels, self._span
        row, column = top // n - span + 1, left // n - span + 1
        rows, columns = ceil((top + height) / n) - row, ceil((left + width) / n) - column
        down, across = np.divmod(self.numbers, self.grid.shape[1])
        down, across = down - row, across - column
        near = np.flatnonzero((down >= 0) & (down < rows) & (across >= 0) & (across < columns))
        near = near[~np.isnan(self.values[near]).any(tuple(range(1, self.values.ndim)))]
        down, across = down[near], across[near]
        tiles, weights = self._tiles(self.values[near])
        total, weight = np.zeros((2, rows + span, n, columns + span, n), np.float32)
        for i, j in product(range(span), repeat=2):
            part = np.s_[..., i * n : (i + 1) * n, j * n : (j + 1) * n]
            total[down + i, :, across + j] += tiles[part]
            weight[down + i, :, across + j] += weights[part]
        with np.errstate(invalid="ignore"):
            image = (total / weight).reshape((rows + span) * n, -1)
        seen: Array = image[top - row * n :, left - column * n :][:height, :width]
        return seen if self.gain is None else np.maximum(seen * np.float32(self.gain), 0)

    def _tiles(self, values: Array) -> tuple[Array, Array]:
        """Each patch drawn on the raster and weighted, and the weights."""
        centres = (np.arange(self._span * self.pixels) + 0.5) * self.mpp / self.grid.size_um
        if self.cells is None:
            inside = np.outer(centres < 1, centres < 1).astype(np.float32)
            return values[:, None, None] * inside, inside
        count = values.shape[-1]
        place = (centres - self.cells.origin) / self.cells.step
        along = np.minimum(centres, 1 - centres).clip(0)
        along[(place < -0.5) | (place > count - 0.5)] *= BEYOND_CELLS
        linear = (1 - np.abs(place.clip(0, count - 1)[:, None] - np.arange(count))).clip(0)
        spread = (linear * along[:, None]).astype(np.float32)
        # Not BLAS, whose threads take longer to wake than such small products take to compute.
        rows = np.einsum("pij,yi->pyj", values, spread)
        tiles = np.einsum("pyj,jx->pyx", rows, spread.T.copy())
        return tiles, np.outer(along, along).astype(np.float32)


def whole_pixels(grid: Grid) -> int:
    """The fewest pixels to a stride that also put each patch's far edge between two pixels."""
    return Fraction(grid.size_um / grid.stride_um).limit_denominator(20).denominator
