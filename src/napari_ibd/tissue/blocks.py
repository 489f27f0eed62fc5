"""The overview in blocks of 4 x 4 pixels, for the steps that need no finer detail."""

import cv2

from napari_ibd.core.values import Array

OVERVIEW_MPP = 8.0
SIDE = 4
BLOCK_UM = SIDE * OVERVIEW_MPP


def to_blocks(raster: Array) -> Array:
    """Each block's mean. Beyond the raster's edge there is zero."""
    rows, columns = (-side % SIDE for side in raster.shape[:2])
    padded = cv2.copyMakeBorder(raster, 0, rows, 0, columns, cv2.BORDER_CONSTANT)
    return halve(halve(padded))  # OpenCV halves several times faster than it quarters.


def halve(raster: Array) -> Array:
    return cv2.resize(raster, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def to_pixels(blocks: Array, shape: tuple[int, ...]) -> Array:
    """Each block's value on all its pixels, in a raster of this shape."""
    wide = cv2.resize(blocks, None, fx=SIDE, fy=1, interpolation=cv2.INTER_NEAREST)
    return wide[:, : shape[1]].repeat(SIDE, axis=0)[: shape[0]]
