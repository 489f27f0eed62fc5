"""PNG, JPEG and other images that can only be decoded from top to bottom.

libvips unpacks one when its pixels are first needed: into memory, or past 100 MB into a
temporary file that it maps a window at a time.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyvips

from napari_ibd.core.values import Array
from napari_ibd.slides.channels import Raster, paint
from napari_ibd.slides.level import DamagedTile
from napari_ibd.slides.source import Source, cut_off, fingerprint

TILE = 512
MOST_PIXELS = 2**32
MOST_INTERLACED_PIXELS = 2**27
"""A progressive JPEG or an interlaced PNG is held in memory while it is decoded."""
UNSTATED_PER_MM = 2.84
"""libvips gives 72 dpi for a file that states no resolution."""
LOADERS = {"jpeg": pyvips.Image.jpegload, "png": pyvips.Image.pngload}
ENDINGS = {"jpeg": b"\xff\xd9", "png": b"IEND\xaeB`\x82"}
DTYPES = {"uchar": "u1", "char": "i1", "ushort": "u2", "short": "i2", "uint": "u4", "int": "i4"}

pyvips.cache_set_max(0)  # It would hold on to closed slides, and to a file's earlier content.


def open_picture(path: Path, kind: str) -> Source:
    image = LOADERS[kind](str(path), fail_on="error")
    raster, count = _layout(image)
    with path.open("rb") as file:
        file.seek(-len(ENDINGS[kind]), 2)
        if file.read() != ENDINGS[kind]:  # Some cameras append data of their own.
            try:
                LOADERS[kind](str(path), fail_on="truncated", access="sequential").avg()
            except pyvips.Error as error:
                raise cut_off(path) from error
    levels = paint([raster], count, alpha="straight" if count in (2, 4) else None)
    stated = min(image.xres, image.yres) > UNSTATED_PER_MM
    spacing = (1000 / image.xres, 1000 / image.yres) if stated else None
    notes = [image.get(name) for name in image.get_fields() if "comment" in name.lower()]
    return Source(kind, levels, spacing, partial(fingerprint, path), str(notes))


def unpack_pages(path: Path, places: Sequence[tuple[int, ...]]) -> tuple[Raster, int]:
    """Pages of a TIFF, each by its index and that of any sub-image, as the channels of a level."""
    first, *rest = (
        pyvips.Image.tiffload(str(path), page=page, subifd=sub[0] if sub else -1, fail_on="error")
        for page, *sub in places
    )
    return _layout(first.bandjoin(rest) if rest else first)


def _layout(image: pyvips.Image) -> tuple[Raster, int]:
    most = MOST_INTERLACED_PIXELS if "interlaced" in image.get_fields() else MOST_PIXELS
    if image.width * image.height > most:
        raise ValueError(f"it is not tiled, and has over {most:,} pixels")
    if image.interpretation in ("cmyk", "lab", "labq", "labs"):
        image = image.colourspace("srgb")

    def read(row: int, column: int) -> Array:
        left, top = column * TILE, row * TILE
        width, height = min(TILE, image.width - left), min(TILE, image.height - top)
        try:
            return np.reshape(image.crop(left, top, width, height).numpy(), (height, width, -1))
        except pyvips.Error as error:
            raise DamagedTile from error

    dtype = np.dtype(DTYPES.get(image.format, "f4"))
    return Raster(image.width, image.height, (TILE, TILE), dtype, read), image.bands
