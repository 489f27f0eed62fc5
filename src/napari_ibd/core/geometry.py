"""The one place where level-0 pixels, µm and grid cells are converted."""

from dataclasses import dataclass
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from shapely import Geometry

    from napari_ibd.core.values import Array


@dataclass(frozen=True)
class Frame:
    """A slide's extent in level-0 pixels, and their size in µm."""

    width: int
    height: int
    mpp: float

    def downsample(self, mpp: float) -> float:
        """Level-0 pixels to one pixel of a raster at `mpp`."""
        return mpp / self.mpp

    def shape(self, mpp: float) -> tuple[int, int]:
        """Rows and columns of the raster at `mpp` that covers the slide from its origin."""
        down = self.downsample(mpp)
        return ceil(self.height / down), ceil(self.width / down)


@dataclass(frozen=True)
class Grid:
    """Square patches from the slide's origin, numbered in reading order.

    The last row and column may hang over the slide's edge.
    """

    frame: Frame
    size_um: float
    stride_um: float

    @property
    def size(self) -> int:
        """A patch's side in level-0 pixels."""
        return round(self.frame.downsample(self.size_um))

    @property
    def shape(self) -> tuple[int, int]:
        stride = self.frame.downsample(self.stride_um)
        rows, columns = (
            max(ceil((side - self.size - 0.5) / stride), 0) + 1
            for side in (self.frame.height, self.frame.width)
        )
        return rows, columns

    def corners(self) -> tuple[Array, Array]:
        """Level-0 x and y of every patch. Each is rounded on its own, so nothing drifts."""
        y, x = np.rint(np.indices(self.shape) * self.frame.downsample(self.stride_um))
        return x.astype(int).ravel(), y.astype(int).ravel()

    def patch_at(self, x: float, y: float) -> int | None:
        """The patch under a level-0 point; among overlapping ones, that of the nearest centre."""
        if not (0 <= x < self.frame.width and 0 <= y < self.frame.height):
            return None
        stride = self.frame.downsample(self.stride_um)
        row, column = (
            min(max(round((at - self.size / 2) / stride), 0), count - 1)
            for at, count in zip((y, x), self.shape, strict=True)
        )
        return row * self.shape[1] + column


@dataclass(frozen=True)
class Region:
    """A level-0 polygon on the slide with this fingerprint."""

    slide: str
    polygon: Geometry


def placement(pixel_um: float, slide_mpp: float) -> tuple[float, float]:
    """Scale and shift, in µm, that lay a raster over a slide where pixel centres are whole."""
    return pixel_um, (pixel_um - slide_mpp) / 2
