"""Scanners' formats, through OpenSlide."""

from functools import partial
from pathlib import Path

import numpy as np
from openslide import OpenSlide, OpenSlideCache, OpenSlideError, OpenSlideUnsupportedFormatError
from PIL import Image, ImageColor

from napari_ibd.core.errors import SlideError
from napari_ibd.core.values import Pixels
from napari_ibd.slides.level import DamagedTile, Level
from napari_ibd.slides.source import COPY_AGAIN, EXPORT_AGAIN, Source, fingerprint

TILE = 512
MANY_FILES = {"hamamatsu", "mirax", "trestle"}
"""Formats that keep pixels in other files than the one opened."""

_cache = OpenSlideCache(32 * 2**20)


def open_scan(path: Path) -> Source:
    handle = _Handle(path)
    vendor, properties = handle.slide.properties["openslide.vendor"], dict(handle.slide.properties)
    levels: list[Level] = [_OpenSlideLevel(handle, n) for n in range(handle.slide.level_count)]
    companions = properties.get("openslide.quickhash-1", "") if vendor in MANY_FILES else ""
    left, top = (int(properties.get(f"openslide.bounds-{axis}", 0)) for axis in "xy")
    x, y = (float(properties.get(f"openslide.mpp-{axis}", 0)) for axis in "xy")
    return Source(
        vendor,
        levels,
        (x, y) if x and y else None,
        partial(fingerprint, path, companions),
        properties.get("openslide.comment", ""),
        (left, top),
    )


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
                f"Copy it again, or {EXPORT_AGAIN}"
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
