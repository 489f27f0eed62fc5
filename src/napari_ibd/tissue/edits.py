"""What a user changed in a slide's mask, sections and patches. They outlast any grid or model."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from napari_ibd.core.values import Array
from napari_ibd.tissue.grid import Patches, lay_again, locate_patches
from napari_ibd.tissue.painting import Stroke, numbered, paint
from napari_ibd.tissue.tissue import Tissue

OUTSIDE = "outside the sections"


@dataclass(frozen=True)
class Edits:
    """In level-0 pixels."""

    sections: tuple[shapely.Geometry, ...] = ()
    """In place of those found, in order. They do not overlap."""
    restored: tuple[shapely.Geometry, ...] = ()
    """Patches to score although the filter dropped them."""
    strokes: tuple[Stroke, ...] = ()
    """Painted over the mask, oldest first."""

    def tissue(self, found: Tissue) -> Tissue:
        """A fragment that two sections share becomes two."""
        found = paint(found, self.strokes)
        if not self.sections:
            return found
        on_tissue = found.fragments > 0
        pairs = numbered(self.sections, found)[on_tissue] * len(found.section_of)
        pairs += found.fragments[on_tissue]
        pairs[pairs < len(found.section_of)] = 0
        distinct = np.union1d([0], pairs)
        fragments = np.zeros(on_tissue.shape, np.min_scalar_type(len(distinct)))
        fragments[on_tissue] = distinct.searchsorted(pairs)
        section_of = np.unique(distinct // len(found.section_of), return_inverse=True)[1]
        return replace(found, fragments=fragments, section_of=section_of)

    def patches(self, laid: Patches, tissue: Tissue) -> Patches:
        """`laid` on the tissue as found, now on `tissue`, which is the edited one."""
        if self.strokes:
            laid = lay_again(laid, tissue)
        if not self.sections and not self.restored:
            return laid
        table = laid.table.copy()
        if self.sections:
            half = table["tissue"].to_numpy() / 2
            table["section"], table["fragment"] = locate_patches(tissue, laid.grid, half)
            table.loc[(table["section"] == 0) & (table["excluded"] == ""), "excluded"] = OUTSIDE
        if self.restored and tissue.outlines:
            boxes = laid.boxes()
            wanted = _mostly_within(boxes, shapely.union_all(self.restored))
            table.loc[wanted, "excluded"] = ""
            # A patch off every fragment joins the nearest section.
            loose = wanted[table["section"].to_numpy()[wanted] == 0]
            table.loc[loose, "section"] = shapely.STRtree(tissue.outlines).nearest(boxes[loose]) + 1
        return replace(laid, table=table)


def _mostly_within(boxes: Array, region: shapely.Geometry) -> Array:
    near = np.flatnonzero(shapely.intersects(boxes, region))
    return near.compress(shapely.area(boxes[near] & region) > 0.9 * shapely.area(boxes[near]))
