"""A raster of haematoxylin and eosin densities, painted in µm."""

from dataclasses import dataclass
from math import ceil

import cv2
import numpy as np
import shapely
from numpy.random import Generator
from shapely import Geometry

from napari_ibd.core.values import Array
from napari_ibd.demo.shapes import grow, headings, rings

type Density = tuple[int, int]
"""Haematoxylin and eosin, in hundredths of optical density."""

MARGIN_UM = 40
SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Cell:
    """An ellipse: its half-axes in µm, and its density inside and, if other, at the edge."""

    length: float
    width: float
    core: Density
    rim: Density | None = None
    spread: float = 0.14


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
        return (points - self.corner) / self.mpp - (0.5 + 0.5j)

    def fill(self, shape: Geometry, density: Density) -> None:
        cv2.fillPoly(self.density, self._contours(shape), density, shift=SUBPIXEL_BITS)

    def mask(self, shape: Geometry) -> Array:
        """255 inside the shape and 0 outside."""
        blank = np.zeros(self.density.shape[:2], np.uint8)
        return cv2.fillPoly(blank, self._contours(shape), 255, shift=SUBPIXEL_BITS)

    def stamp(self, rng: Generator, cell: Cell, at: Array, heading: Array | None = None) -> None:
        """Paint a cell at each point, varied in size and density, later ones on top."""
        heading = headings(rng, len(at)) if heading is None else heading
        length, width, tone = 1 + cell.spread * rng.normal(size=(3, len(at))).clip(-2, 2)
        which, pixel, depth = self._cover(at, heading, cell.length * length, cell.width * width)
        shades = (tone[:, None, None] * [cell.core, cell.rim or cell.core]).clip(0, 255)
        # Both stains move as one 16-bit value, which is several times faster.
        packed = shades.astype(np.uint8).view(np.uint16).ravel()
        self.density.view(np.uint16).ravel()[pixel] = packed[2 * which + (depth > 0.62)]

    def _cover(
        self, at: Array, heading: Array, length: Array, width: Array
    ) -> tuple[Array, Array, Array]:
        """For each pixel in an ellipse: that ellipse, the flat index and the squared radius."""
        centre = self.locate(at)
        reach = round(np.maximum(length, width).max(initial=0) / self.mpp)
        steps = np.arange(-reach, reach + 1)
        window = (steps + 1j * steps[:, None]).ravel()
        window = window[abs(window) < reach + 1]
        nearest, back = centre.round(), (heading.conj() * self.mpp)[:, None].astype(np.complex64)
        local = (window.astype(np.complex64) + (nearest - centre)[:, None].astype("c8")) * back
        depth = np.square(local.real / length[:, None].astype(np.float32))
        depth += np.square(local.imag / width[:, None].astype(np.float32))
        which, where = np.nonzero(depth < 1)
        rows, columns = self.density.shape[:2]
        flat = [(z.imag * columns + z.real).astype(int) for z in (nearest, window)]
        # What falls off the canvas lands in its margin, outside any tissue.
        pixel = (flat[0][which] + flat[1][where]).clip(0, rows * columns - 1)
        return which, pixel, depth[which, where]

    def _contours(self, shape: Geometry) -> list[Array]:
        # OpenCV also fills the pixels that the outline passes through.
        outlines = rings(shapely.buffer(shape, -0.45 * self.mpp, join_style="bevel"))
        points = (self.locate(shapely.get_coordinates(ring) @ [1, 1j]) for ring in outlines)
        return [
            (z * 2**SUBPIXEL_BITS).round().view(float).reshape(-1, 2).astype("i4") for z in points
        ]
