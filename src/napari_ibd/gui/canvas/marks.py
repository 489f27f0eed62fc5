"""Thousands of outlines as a lazy image, as a Shapes layer would take seconds to build."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log2

import cv2
import numpy as np
import shapely

from napari_ibd.core.geometry import Frame
from napari_ibd.core.lazy import LazyImage
from napari_ibd.core.values import Array

TOP_LEVEL = 1024
MARGIN = 4


@dataclass(frozen=True)
class Strokes:
    """Level-0 lines of one colour, which is an index into the layer's palette, from 1."""

    lines: Array
    colour: int
    thickness: int = 1

    def key(self) -> object:
        """Equal for strokes that look the same."""
        return shapely.to_wkb(self.lines).tolist(), self.colour, self.thickness


class Marks(LazyImage):
    """One level. Lines are as thick on every level, and so on the screen at every zoom."""

    dtype = np.dtype(np.uint8)
    chunks = (256, 256)

    def __init__(self, strokes: Sequence[Strokes], down: int, shape: tuple[int, int]) -> None:
        self.strokes, self.down, self.shape = strokes, down, shape

    def window(self, left: int, top: int, width: int, height: int) -> Array:
        image = np.zeros((height, width), np.uint8)
        corners = np.array([left, top, left + width, top + height]) + MARGIN * np.repeat([-1, 1], 2)
        view = shapely.box(*corners * self.down)
        drawn = False
        for strokes in self.strokes:
            seen = strokes.lines[shapely.intersects(strokes.lines, view)]
            points, line = shapely.get_coordinates(seen, return_index=True)
            points = np.floor(points / self.down - (left, top)).astype(np.int32)
            if len(points):
                paths = np.split(points, np.flatnonzero(np.diff(line)) + 1)
                cv2.polylines(image, paths, False, (strokes.colour,), strokes.thickness)
                drawn = True
        return cv2.dilate(image, np.ones((2, 2), np.uint8)) if drawn else image


def pyramid(frame: Frame, strokes: Sequence[Strokes]) -> list[Marks]:
    """At the slide's own scale, with levels that halve exactly."""
    count = max(ceil(log2(max(frame.width, frame.height) / TOP_LEVEL)), 1)
    rows, columns = (ceil(side / 2**count) for side in (frame.height, frame.width))
    return [
        Marks(strokes, 2**n, (rows << count - n, columns << count - n)) for n in range(count + 1)
    ]


def rings(polygons: object) -> Array:
    return np.asarray(shapely.get_rings(shapely.get_parts(polygons)))


def crossed(boxes: Array) -> Array:
    """Each box with its diagonals."""
    corners = shapely.get_coordinates(boxes).reshape(-1, 5, 2)
    return np.asarray(shapely.linestrings(corners[:, [0, 1, 2, 3, 0, 2, 1, 3]]))
