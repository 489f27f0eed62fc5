"""What lies where on a slide."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import pandas as pd
import shapely
from pydantic import Field

from napari_ibd.core.errors import IbdError
from napari_ibd.core.geometry import Frame
from napari_ibd.core.values import Array, Value

GLASS, TISSUE = 0, 1
"""The first two classes. Every later one is a kind of artifact."""

_SECTION_COLUMNS = dict.fromkeys(("section", "x", "y", "width", "height"), int) | {
    "area_mm2": float,
    "fragments": int,
}
_OUTLINE_MARGIN_UM = 24


class TissueSettings(Value):
    min_fragment_mm2: float = Field(default=0.05, ge=0)
    filter_artifacts: bool = True


@dataclass(frozen=True, eq=False)
class Tissue:
    """Rasters of one shape, from the slide's origin, at `mpp`."""

    frame: Frame
    mpp: float
    classes: tuple[str, ...]
    labels: Array
    """uint8, indexing `classes`."""
    fragments: Array
    """The fragment's number, from 1, on its tissue; 0 elsewhere."""
    section_of: Array
    """Not a raster: the section, from 1, of each fragment number. The first entry is 0."""
    white: Array
    """True where a pixel is as bright as glass, within tissue too."""
    cellularity: Array
    """uint8: the share of a pixel that nuclei cover, from 0 to 255."""
    notes: tuple[str, ...] = ()
    """What the user should know, a sentence each."""

    @cached_property
    def sections(self) -> pd.DataFrame:
        """A row for each section, with its box in level-0 pixels and its count of fragments."""
        rows = [self._describe(section) for section in range(1, self.section_of.max() + 1)]
        columns = np.reshape(rows, (-1, len(_SECTION_COLUMNS))).T
        pairs = zip(_SECTION_COLUMNS.items(), columns, strict=True)
        return pd.DataFrame({name: column.astype(kind) for (name, kind), column in pairs})

    @cached_property
    def outlines(self) -> list[shapely.Geometry]:
        return [self.outline(section) for section in range(1, self.section_of.max() + 1)]

    def outline(self, section: int) -> shapely.Geometry:
        """Polygons in level-0 pixels that enclose the section's fragments with a thin margin."""
        mask, corner = self._crop(section)
        rings, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        down = self.frame.downsample(self.mpp)
        margin = self.frame.downsample(_OUTLINE_MARGIN_UM)
        shapes = [_polygon((ring[:, 0] + corner + 0.5) * down, margin) for ring in rings]
        return shapely.union_all(shapes) & shapely.box(0, 0, self.frame.width, self.frame.height)

    def _describe(self, section: int) -> tuple[float, ...]:
        mask, corner = self._crop(section)
        down = self.frame.downsample(self.mpp)
        start = np.floor(corner * down)
        end = np.ceil((corner + mask.shape[::-1]) * down)
        size = np.minimum(end, (self.frame.width, self.frame.height)) - start
        area_mm2 = cv2.countNonZero(mask) * (self.mpp / 1000) ** 2
        return section, *start, *size, area_mm2, int(np.sum(self.section_of == section))

    def _crop(self, section: int) -> tuple[Array, Array]:
        """The section's mask within its box, and the x and y of that box in the rasters."""
        if section not in self.section_of[1:]:
            raise IbdError(f"There is no section {section}: see the table of sections.")
        mask = np.zeros(self.fragments.shape, bool)
        for number in np.flatnonzero(self.section_of == section).tolist():
            mask |= self.fragments == number
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        return mask[y : y + height, x : x + width].view(np.uint8), np.array([x, y])


def _polygon(ring: Array, margin: float) -> shapely.Geometry:
    """A valid polygon around a ring, which may touch itself or be a single point."""
    line = shapely.LineString([*ring, ring[0]]).simplify(margin / 3)
    return shapely.Polygon(line.buffer(margin, quad_segs=2).exterior).simplify(margin / 3)
