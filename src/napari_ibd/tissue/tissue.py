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

CLASSES = ("glass", "tissue", "pen", "bubble", "coverslip edge", "dust", "fold", "blur")
"""Every class after the first two is a kind of artifact."""
GLASS, TISSUE, PEN, BUBBLE, EDGE, DUST, FOLD, BLUR = range(len(CLASSES))
NO_TISSUE = "There is no tissue on this slide."

_SECTION_COLUMNS = dict.fromkeys(("section", "x", "y", "width", "height"), int) | {
    "area_mm2": float,
    "fragments": int,
    "lost_mm2": float,
    "lost_to": str,
    "mostly_lost": bool,
}
_LEAST_NAMED_MM2 = 0.005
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
    """The fragment's number, from 1, on its tissue, spoiled or not; 0 elsewhere."""
    section_of: Array
    """Not a raster: the section, from 1, of each fragment number. The first entry is 0."""
    white: Array
    """True where a pixel is as bright as glass, within tissue too."""
    cellularity: Array
    """uint8: the share of a pixel that nuclei cover, from 0 to 255. Ink has a value too."""
    notes: tuple[str, ...] = ()
    """What the user should know, a sentence each."""

    @cached_property
    def sections(self) -> pd.DataFrame:
        """A row for each section: its box in level-0 pixels, its clean area, and what it lost."""
        rows = [self._describe(section) for section in range(1, self.section_of.max() + 1)]
        return pd.DataFrame(rows, columns=list(_SECTION_COLUMNS)).astype(_SECTION_COLUMNS)

    def loss(self, section: int) -> str:
        """What artifacts took from a section, as a sentence; "" if that is next to nothing."""
        row = self.sections.iloc[section - 1]
        lost, clean, why = row["lost_mm2"], row["area_mm2"], row["lost_to"]
        share = lost / (lost + clean)
        amount = f"most of its tissue, {share:.0%}" if row["mostly_lost"] else f"{share:.1%}"
        return f"Section {section} lost {amount}: {why}." if why else ""

    @property
    def losses(self) -> list[str]:
        return list(filter(None, map(self.loss, self.sections["section"])))

    @property
    def flags(self) -> dict[int, str]:
        """By section, the losses of those that lost most of their tissue."""
        return {n: self.loss(n) for n in self.sections["section"][self.sections["mostly_lost"]]}

    def areas_mm2(self, labels: Array) -> Array:
        """Of each class, among these of the raster's labels."""
        return np.bincount(labels.ravel(), minlength=len(self.classes)) * (self.mpp / 1000) ** 2

    def name_artifacts(self, areas_mm2: Array) -> str:
        """Each kind with its area, the largest first."""
        return ", ".join(
            f"{self.classes[kind]} {areas_mm2[kind]:.2f} mm²"
            for kind in np.argsort(-areas_mm2)
            if kind > TISSUE and areas_mm2[kind] >= _LEAST_NAMED_MM2
        )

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

    def _describe(self, section: int) -> tuple[object, ...]:
        mask, corner = self._crop(section)
        down = self.frame.downsample(self.mpp)
        start = np.floor(corner * down)
        end = np.ceil((corner + mask.shape[::-1]) * down)
        size = np.minimum(end, (self.frame.width, self.frame.height)) - start
        labels = self.labels[corner[1] :, corner[0] :][: len(mask), : mask.shape[1]]
        areas = self.areas_mm2(labels[mask > 0])
        clean, lost, why = areas[TISSUE], areas[TISSUE + 1 :].sum(), self.name_artifacts(areas)
        fragments = np.sum(self.section_of == section)
        return section, *start, *size, clean, fragments, lost, why, lost > clean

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
    # Around a jagged line, the buffer can come in several parts.
    shells = shapely.get_exterior_ring(shapely.get_parts(line.buffer(margin, quad_segs=2)))
    return shapely.union_all(shapely.polygons(shells)).simplify(margin / 3)
