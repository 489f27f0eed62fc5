"""A raster of haematoxylin and eosin densities, painted in µm."""

from dataclasses import dataclass
from math import ceil

import cv2
import numpy as np
import shapely
from numpy.random import Generator
from shapely import Geometry

from napari_ibd.core.values import Array
from napari_ibd.demo.shapes import grow, rings

type Density = tuple[int, int]
"""Haematoxylin and eosin, in hundredths of optical density."""

MARGIN_UM = 40
SUBPIXEL_BITS = 4
VARIANTS = 192
"""Of each kind of cell, turned evenly through half a circle."""
_TURNS = np.arange(VARIANTS)[:, None] / VARIANTS


@dataclass(frozen=True)
class Cell:
    """An ellipse: its half-axes in µm, and its density inside and, if other, at the edge."""

    length: float
    width: float
    core: Density
    rim: Density | None = None
    spread: float = 0.14

    def sprites(self, rng: Generator, mpp: float) -> tuple[Array, Array]:
        """Each variant's pixels (column + i·row from its centre) and their densities."""
        length, width, tone = 1 + self.spread * rng.normal(size=(3, VARIANTS, 1)).clip(-2, 2)
        reach = ceil(self.length * (1 + 2 * self.spread) / mpp)
        steps = np.arange(-reach, reach + 1)
        window = (steps + 1j * steps[:, None]).ravel()
        subpixel = rng.uniform(-0.5, 0.5, (VARIANTS, 2)).view(complex)
        local = (window + subpixel) * mpp * np.exp(-1j * np.pi * _TURNS)
        depth = (local.real / length / self.length) ** 2 + (local.imag / width / self.width) ** 2
        order, count = depth.argsort(), (depth < 1).sum(axis=1, keepdims=True).clip(1)
        # Small variants repeat their last pixel, so that all are one array.
        kept = np.take_along_axis(order, np.minimum(np.arange(count.max()), count - 1), 1)
        edge = np.take_along_axis(depth, kept, 1)[..., None] > 0.62
        shades = tone[..., None] * np.where(edge, self.rim or self.core, self.core)
        return window[kept], shades.clip(0, 255).astype(np.uint8)


class Canvas:
    """A pixel takes what lies at its centre, so that nothing is fatter at a coarser `mpp`."""

    def __init__(self, around: Geometry, mpp: float) -> None:
        left, top, right, bottom = grow(around.envelope, MARGIN_UM).bounds
        self.corner, self.mpp = complex(left, top), mpp
        self.density: Array = np.zeros(
            (ceil((bottom - top) / mpp), ceil((right - left) / mpp), 2), np.uint8
        )

    def locate(self, points: Array) -> Array:
        """Column + i·row, whole at a pixel's centre."""
        return np.asarray((points - self.corner) / self.mpp - (0.5 + 0.5j))

    def fill(self, shape: Geometry, density: Density) -> None:
        cv2.fillPoly(self.density, self._contours(shape), density, shift=SUBPIXEL_BITS)

    def mask(self, shape: Geometry) -> Array:
        """255 inside the shape and 0 outside."""
        blank = np.zeros(self.density.shape[:2], np.uint8)
        return cv2.fillPoly(blank, self._contours(shape), 255, shift=SUBPIXEL_BITS)

    def stamp(self, rng: Generator, cell: Cell, at: Array, heading: Array | None = None) -> None:
        """Paint a cell at each point, varied in size and density, later ones on top."""
        offsets, shades = cell.sprites(rng, self.mpp)
        if heading is None:
            variant = rng.integers(VARIANTS, size=len(at))
        else:
            turn = np.angle(heading) + rng.normal(0, 0.07, len(at))
            variant = np.rint(turn / np.pi * VARIANTS).astype(int) % VARIANTS
        pixels = self._index(self.locate(at).round())[:, None] + self._index(offsets)[variant]
        # Both stains move as one 16-bit value. What falls off the canvas lands in its margin.
        self.density.view(np.uint16).put(pixels, shades.view(np.uint16)[variant], mode="clip")

    def _index(self, pixels: Array) -> Array:
        return np.asarray(pixels.imag * self.density.shape[1] + pixels.real, np.intp)

    def _contours(self, shape: Geometry) -> list[Array]:
        # OpenCV also fills the pixels that the outline passes through.
        outlines = rings(shapely.buffer(shape, -0.45 * self.mpp, join_style="bevel"))
        points = (self.locate(shapely.get_coordinates(ring) @ [1, 1j]) for ring in outlines)
        return [
            (z * 2**SUBPIXEL_BITS).round().view(float).reshape(-1, 2).astype("i4") for z in points
        ]
