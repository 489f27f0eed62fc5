"""Slides of any size whose tissue is a real slide's, repeated within a disc."""

from functools import cache
from itertools import product
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import tifffile

import napari_ibd as ibd

TILE = 256
GLASS = 243
DOWNSAMPLES = (1, 4, 16, 32)


def write_mosaic(path: Path, source: Path, side: int, mpp: float, fill: float = 0.25) -> Path:
    """An Aperio-style JPEG pyramid with tissue on the share `fill`, unless it is there."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        texture = _texture(ibd.open_slide(source), mpp)
        description = (
            f"Aperio Image Library\n{side}x{side} JPEG/RGB|AppMag = {10 / mpp:g}|MPP = {mpp}"
        )
        with tifffile.TiffWriter(draft := path.with_suffix(".draft"), bigtiff=True) as tiff:
            for down in DOWNSAMPLES:
                small = cv2.resize(
                    texture, None, fx=1 / down, fy=1 / down, interpolation=cv2.INTER_AREA
                )
                tiff.write(
                    _tiles(small, side // down, fill),
                    shape=(side // down, side // down, 3),
                    dtype="uint8",
                    tile=(TILE, TILE),
                    compression="jpeg",
                    photometric="ycbcr",
                    subsampling=(2, 2),
                    description=description,
                    metadata=None,
                )
        draft.rename(path)
    return path


def _texture(slide, mpp):
    """The slide's most solid patch of 1,024 px, mirrored so that it repeats without a seam."""
    patches = ibd.predict(slide, tiling=ibd.Tiling(size=1024, mpp=mpp)).patches
    best = patches.loc[patches["tissue"].idxmax()]
    square = slide.read(best["x"], best["y"], 1024, 1024, mpp)
    return np.pad(square, [(0, 1024), (0, 1024), (0, 0)], "symmetric")


def _tiles(texture, side, fill):
    def encode(pixels):
        return imagecodecs.jpeg8_encode(np.ascontiguousarray(pixels, np.uint8), level=80)

    def tissue(top, left):
        span = np.arange(TILE)
        return texture.take(top + span, 0, mode="wrap").take(left + span, 1, mode="wrap")

    blank, radius = encode(np.full((TILE, TILE, 3), GLASS)), side * (fill / np.pi) ** 0.5
    solid = cache(lambda top, left: encode(tissue(top, left)))
    for top, left in product(range(0, side, TILE), repeat=2):
        down, across = ((np.arange(n, n + TILE) - side / 2) ** 2 for n in (top, left))
        if down.min() + across.min() > radius**2:
            yield blank
        elif down.max() + across.max() < radius**2:
            yield solid(top % len(texture), left % len(texture))
        else:
            inside = down[:, None] + across < radius**2
            yield encode(np.where(inside[..., None], tissue(top, left), GLASS))
