"""Writing pixels as a slide that OpenSlide, and so any viewer, can open."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import tifffile

from napari_ibd.core.errors import SlideError
from napari_ibd.core.files import whole
from napari_ibd.core.values import AnyPath, Array, Pixels
from napari_ibd.slides.slide import SYNTHETIC

TILE = 256
QUALITY = 88
UM_PER_CM = 10_000


def write_slide(
    path: AnyPath, pixels: Pixels, mpp: float | None, *, synthetic: bool = False
) -> None:
    """Write a tiled JPEG pyramid TIFF, each level half the size of the one before.

    With `mpp=None` the file states no pixel size. `synthetic` marks it as drawn, not scanned.
    """
    _check(path, pixels, mpp)
    with whole(Path(path)) as draft, tifffile.TiffWriter(draft, bigtiff=True) as tiff:
        for index, level in enumerate(_pyramid(pixels)):
            per_cm = None if mpp is None else UM_PER_CM / (mpp * 2**index)
            tiff.write(
                level,
                photometric="rgb",
                tile=(TILE, TILE),
                compression="jpeg",
                compressionargs={"level": QUALITY},
                subfiletype=tifffile.FILETYPE.REDUCEDIMAGE if index else 0,
                resolution=(per_cm, per_cm) if per_cm else None,
                resolutionunit="CENTIMETER" if per_cm else "NONE",
                description=SYNTHETIC if synthetic else None,
                metadata=None,
            )


def _check(path: AnyPath, pixels: Pixels, mpp: float | None) -> None:
    if pixels.dtype != "uint8" or pixels.shape[2:] != (3,) or not pixels.size:
        raise SlideError(
            f"{path}: cannot write {pixels.dtype} pixels of shape {pixels.shape}. "
            "Give uint8 RGB of shape (height, width, 3)."
        )
    if mpp is not None and not 0 < mpp < UM_PER_CM:
        raise SlideError(f"{path}: {mpp} µm/px is no pixel size. Give one above 0, or None.")


def _pyramid(level: Array) -> Iterator[Array]:
    yield level
    while max(level.shape[:2]) > TILE and min(level.shape[:2]) > 1:
        # Dropping an odd last row or column keeps each pixel the mean of exactly four.
        height, width = level.shape[0] // 2, level.shape[1] // 2
        even = level[: 2 * height, : 2 * width]
        level = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
        yield level
