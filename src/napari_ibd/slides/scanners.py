"""Scanners' formats, through OpenSlide."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from math import isclose
from pathlib import Path

import numpy as np
from openslide import OpenSlide, OpenSlideCache, OpenSlideError, OpenSlideUnsupportedFormatError
from PIL import Image, ImageColor

from napari_ibd.core.errors import SlideError
from napari_ibd.core.values import Pixels
from napari_ibd.slides.level import DamagedTile, Level
from napari_ibd.slides.tiff import Tiff

TILE = 512
PLAIN_TIFF = {"aperio", "generic-tiff"}
"""Formats whose tiles lie on a plain grid, so that they can be read without OpenSlide."""
MANY_FILES = {"dicom", "hamamatsu", "mirax", "trestle"}
COPY_AGAIN = "Copy the slide again from its source."

_cache = OpenSlideCache(32 * 2**20)


@dataclass(frozen=True)
class Source:
    """What a file says of itself."""

    format: str
    levels: list[Level]
    mpp: float | None
    description: str
    companions_hash: str
    """Stands for the pixels that a format keeps in other files than the one opened."""
    origin: tuple[int, int] = (0, 0)
    """Level-0 x and y at which the scanned area starts. QuPath counts from there."""


def open_source(path: Path) -> Source:
    handle = _Handle(path)
    vendor, properties = handle.slide.properties["openslide.vendor"], dict(handle.slide.properties)
    tiff = Tiff(path) if vendor in PLAIN_TIFF else None
    if tiff and tiff.is_cut_off():
        raise SlideError(f"{path}: the file is cut off. {COPY_AGAIN}")
    levels = [
        (tiff and tiff.level(*size)) or _OpenSlideLevel(handle, index)
        for index, size in enumerate(handle.slide.level_dimensions)
    ]
    companions = properties.get("openslide.quickhash-1", "") if vendor in MANY_FILES else ""
    x, y = (int(properties.get(f"openslide.bounds-{axis}", 0)) for axis in "xy")
    description = properties.get("openslide.comment", "")
    return Source(vendor, levels, _stated_mpp(properties), description, companions, origin=(x, y))


def _stated_mpp(properties: Mapping[str, str]) -> float | None:
    # MikroScan states it as Aperio does, but OpenSlide reads only its resolution tags.
    if stated := re.search(r"\|\s*MPP = (\d+[.,]?\d*)", properties.get("openslide.comment", "")):
        return float(stated[1].replace(",", "."))
    x, y = (float(properties.get(f"openslide.mpp-{axis}", 0)) for axis in "xy")
    return x if x and isclose(x, y, rel_tol=0.05) else None


class _Handle:
    """An OpenSlide handle that can be renewed: after one error, the old one only fails."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.renew()

    def renew(self) -> None:
        try:
            slide = OpenSlide(self.path)
        except OpenSlideUnsupportedFormatError as error:
            raise SlideError(
                f"{self.path}: not a slide in a known format, or cut off. "
                "Copy it again, or export it from the scanner as a tiled TIFF or SVS."
            ) from error
        except OpenSlideError as error:
            raise SlideError(f"{self.path}: damaged or cut off ({error}). {COPY_AGAIN}") from error
        slide.set_cache(_cache)
        self.slide = slide


class _OpenSlideLevel(Level):
    def __init__(self, handle: _Handle, index: int) -> None:
        colour = handle.slide.properties.get("openslide.background-color", "ffffff")
        red, green, blue, *_ = ImageColor.getrgb(f"#{colour}")
        super().__init__(*handle.slide.level_dimensions[index], (TILE, TILE), (red, green, blue))
        self._handle = handle
        self._index = index
        self._step = TILE * handle.slide.level_downsamples[index]

    def decode(self, row: int, column: int) -> Pixels:
        corner = round(column * self._step), round(row * self._step)
        # A second try tells this tile's own fault from one that another thread met.
        for _ in range(2):
            try:
                scanned = self._handle.slide.read_region(corner, self._index, (TILE, TILE))
            except OpenSlideError:
                self._handle.renew()
            else:
                tile = Image.new("RGB", scanned.size, self.background)
                tile.paste(scanned, mask=scanned)
                return np.asarray(tile)
        raise DamagedTile
