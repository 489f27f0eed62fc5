"""One region of a slide as a slide of its own, which knows itself only by a code."""

from math import ceil
from pathlib import Path

import cv2
import numpy as np
import shapely

from napari_ibd.core.errors import SlideError
from napari_ibd.core.values import Array, Pixels
from napari_ibd.slides.level import DamagedTile, Level
from napari_ibd.slides.slide import SYNTHETIC, Slide
from napari_ibd.slides.source import Source

GLASS = (240, 240, 240)
TILE = 512
STEP = 4
"""From one level to the next, as in most scanners' files."""
LARGEST_TOP_LEVEL = 1024


class CutOut(Slide):
    """Glass takes the place of all outside `outline`, since neighbours and pen marks are hints.

    `turned` shows it upside down, which makes a repeat harder to know by eye and by its bytes.
    """

    def __init__(
        self, code: str, slide: Slide, outline: shapely.Geometry, turned: bool = False
    ) -> None:
        left, top, right, bottom = map(round, outline.bounds)
        downs = [1]
        while max(right - left, bottom - top) / downs[-1] > LARGEST_TOP_LEVEL:
            downs.append(STEP * downs[-1])
        # Whole pixels of the coarsest level, so that all levels lie exactly over each other.
        if (unit := downs[-1]) > 1:
            left, top = left // unit * unit, top // unit * unit
        width, height = (ceil(side / unit) * unit for side in (right - left, bottom - top))
        box = left, top, width, height
        self.cuts = [CutLevel(slide, outline, box, down, turned) for down in downs]
        source = Source("cut-out", [*self.cuts], None, lambda: code, SYNTHETIC * slide.synthetic)
        super().__init__(Path(code), source, slide.mpp)


class CutLevel(Level):
    def __init__(
        self,
        slide: Slide,
        outline: shapely.Geometry,
        box: tuple[int, int, int, int],
        down: int,
        turned: bool,
    ) -> None:
        left, top, width, height = box
        super().__init__(width // down, height // down, (TILE, TILE), GLASS)
        self._slide, self._corner, self._down, self._turned = slide, (left, top), down, turned
        self._mpp = slide.frame.mpp * down
        self._outline = shapely.transform(outline, lambda points: (points - (left, top)) / down)

    def holds_tissue(self, row: int, column: int) -> bool:
        return bool(self._outline.intersects(self._box(row, column)))

    def decode(self, row: int, column: int) -> Pixels:
        if not self.holds_tissue(row, column):
            return self.blank()
        corner = np.array(self._box(row, column).bounds[:2])
        x, y = self._corner + corner * self._down
        try:
            pixels = self._slide.read(x, y, TILE, TILE, self._mpp, GLASS)
        except SlideError:
            raise DamagedTile from None  # Its message names the file.
        if self._slide.is_damaged(x, y, TILE, TILE, self._mpp):
            self.damaged.add((row, column))
        tile = self.blank()
        cv2.copyTo(pixels, self._mask(corner), tile)
        return np.ascontiguousarray(tile[::-1, ::-1]) if self._turned else tile

    def _box(self, row: int, column: int) -> shapely.Geometry:
        """Where a tile lies before it is turned."""
        x, y = column * TILE, row * TILE
        if self._turned:
            x, y = self.shape[1] - x - TILE, self.shape[0] - y - TILE
        return shapely.box(x, y, x + TILE, y + TILE)

    def _mask(self, corner: Array) -> Pixels:
        rings = shapely.get_rings(shapely.get_parts(self._outline))
        points = [np.rint(shapely.get_coordinates(r) - corner).astype(np.int32) for r in rings]
        mask = np.zeros((TILE, TILE), np.uint8)
        cv2.fillPoly(mask, points, 1)
        return mask
