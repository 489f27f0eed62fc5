"""Writing pixels as a slide that OpenSlide, and so any viewer, can open."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import imagecodecs
import tifffile

from napari_ibd.core.errors import SlideError
from napari_ibd.core.files import whole
from napari_ibd.core.values import AnyPath, Array, Pixels
from napari_ibd.slides.level import Level
from napari_ibd.slides.slide import SYNTHETIC, Slide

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
            tiff.write(level, tile=(TILE, TILE), **_options(mpp, 2**index, synthetic))


def write_levels(path: Path, slide: Slide, watch: Callable[[], object]) -> None:
    """Write a slide's own pyramid a tile at a time, so that its size does not matter.

    `watch` is called for every tile, and stops the work by raising.
    """

    def tiles(level: Level) -> Iterator[Pixels]:
        for tile in level.tiles(0, 0, level.shape[1], level.shape[0]):
            watch()
            yield level.decode(*tile)

    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for level in slide.pyramid:
            options = _options(slide.mpp, slide.width / level.shape[1], slide.synthetic)
            layout: dict[str, Any] = {"shape": level.shape, "tile": level.chunks[:2]}
            tiff.write(tiles(level), dtype="uint8", buffersize=2**25, **layout, **options)


def tile_bytes(tile: Pixels) -> int:
    """What it takes in a written slide."""
    return len(imagecodecs.jpeg8_encode(tile, level=QUALITY))


def _options(mpp: float | None, downsample: float, synthetic: bool) -> dict[str, Any]:
    per_cm = None if mpp is None else UM_PER_CM / (mpp * downsample)
    return {
        "photometric": "rgb",
        "compression": "jpeg",
        "compressionargs": {"level": QUALITY},
        "subfiletype": tifffile.FILETYPE.REDUCEDIMAGE if downsample > 1 else 0,
        "resolution": (per_cm, per_cm) if per_cm else None,
        "resolutionunit": "CENTIMETER" if per_cm else "NONE",
        "description": SYNTHETIC if synthetic else None,
        "metadata": None,
    }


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
