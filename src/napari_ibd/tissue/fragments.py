"""Fragments: pieces of tissue that touch, or that only a narrow tear parts."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_ibd.core.values import Array
from napari_ibd.tissue.blocks import BLOCK_UM, to_blocks

_BLOCK_MM2 = (BLOCK_UM / 1000) ** 2
_LEAST_BITE_MM2 = 0.5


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


def find_fragments(mask: Array, seen: Array, min_mm2: float) -> Fragments:
    """`mask` has the tissue that ink hides too, but only what is `seen` makes a fragment."""
    cover = to_blocks(mask)
    pieces, boxes = _pieces(cover)
    areas, visible = (
        np.bincount(pieces.ravel(), share.ravel(), len(boxes)) / 255 * _BLOCK_MM2
        for share in (cover, to_blocks(seen))
    )
    kept = (visible > 0) & (visible >= min_mm2)
    corners, sizes = boxes[kept, :2], boxes[kept, 2:]
    return Fragments(
        numbers=(kept.cumsum() * kept).astype(np.int32).take(pieces),
        areas_mm2=areas[kept],
        boxes=np.hstack([corners, corners + sizes]),
        dropped_mm2=float(visible[~kept].sum()),
    )


def _pieces(cover: Array) -> tuple[Array, Array]:
    """Each block's piece, and each piece's x, y, width and height.

    Blocks with any tissue hang together, but whole bites that only graze each other are parted.
    """
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(cover)
    boxes = stats[:, :4].tolist()
    for number in np.flatnonzero(stats[1:, 4] * _BLOCK_MM2 >= 2 * _LEAST_BITE_MM2) + 1:
        x, y, width, height = boxes[number]
        window = np.s_[y : y + height, x : x + width]
        own = pieces[window] == number
        for bite in _bites(own, cover[window]):
            pieces[window][bite] = len(boxes)
            boxes.append(np.add(cv2.boundingRect(bite.view(np.uint8)), (x, y, 0, 0)))
    return pieces.astype(np.intp), np.array(boxes)


def _bites(piece: Array, cover: Array) -> list[Array]:
    """The piece, in parts that each have a large core of their own. The last may be empty."""
    _, cores, stats, _ = cv2.connectedComponentsWithStats((piece & (cover == 255)).view(np.uint8))
    large = np.flatnonzero(stats[1:, 4] * _BLOCK_MM2 >= _LEAST_BITE_MM2) + 1
    if len(large) < 2:
        return []
    away = [cv2.distanceTransform((cores != n).view(np.uint8), cv2.DIST_L2, 3) for n in large]
    nearest = np.argmin(away, axis=0)
    shares = [piece & (nearest == n) for n in range(len(large))]
    grazing = [share for share in shares if _grazes(share, piece & ~share)]
    rest = piece & ~np.any(grazing, axis=0)
    return [*grazing, rest]


def _grazes(one: Array, other: Array) -> bool:
    """The two sides of a tear run along each other for about as far as they are wide."""
    contact = cv2.dilate(one.view(np.uint8), np.ones((3, 3), np.uint8))[other].sum()
    return bool(contact < 0.5 * min(one.sum(), other.sum()) ** 0.5)
