"""Fragments: pieces of tissue that touch, or that only a narrow tear parts."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_ibd.core.values import Array
from napari_ibd.tissue.blocks import BLOCK_UM, to_blocks


@dataclass(frozen=True, eq=False)
class Fragments:
    """Fragments on the raster of blocks, in no order. Row `i` of a table is number `i + 1`."""

    numbers: Array
    """The raster: a fragment's number, or 0."""
    areas_mm2: Array
    boxes: Array
    """Left, top, right and bottom, in blocks."""
    dropped_mm2: float
    """The area of the pieces that were too small."""


def find_fragments(mask: Array, min_mm2: float) -> Fragments:
    cover = to_blocks(mask)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(cover)
    pieces = labels.astype(np.intp)
    block_mm2 = (BLOCK_UM / 1000) ** 2
    areas = np.bincount(pieces.ravel(), cover.ravel(), count) / 255 * block_mm2
    kept = (areas > 0) & (areas >= min_mm2)
    corners, sizes = stats[kept, :2], stats[kept, 2:4]
    return Fragments(
        numbers=(kept.cumsum() * kept).astype(np.int32).take(pieces),
        areas_mm2=areas[kept],
        boxes=np.hstack([corners, corners + sizes]),
        dropped_mm2=float(areas[~kept].sum()),
    )
