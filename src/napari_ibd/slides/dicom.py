"""DICOM whole-slide images, through wsidicom."""

import logging
import weakref
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from wsidicom import WsiDicom
from wsidicom.config import Settings
from wsidicom.errors import WsiDicomError
from wsidicom.geometry import Point

from napari_ibd.core.errors import SlideError
from napari_ibd.core.values import Array
from napari_ibd.slides.channels import DYES, Raster, paint
from napari_ibd.slides.dicom_series import series_at
from napari_ibd.slides.level import DamagedTile
from napari_ibd.slides.source import COPY_AGAIN, Source, fingerprint

UM_PER_MM = 1000
SETTINGS = Settings(strict_tile_size_check=False, decoded_frame_cache_size=0)

logging.getLogger("wsidicom").setLevel(logging.CRITICAL)  # It prints tracebacks, and goes on.


def open_dicom(path: Path) -> Source:
    """A folder that holds one slide, or any one file of a slide."""
    files = series_at(path)
    width = max(file.width for file in files)
    if not width:
        raise SlideError(f"{path}: DICOM, but no whole-slide image. Give the slide's own files.")
    finest = [file.path for file in files if file.width == width]
    slide = _Dicom([file.path for file in files if file.width])
    # wsidicom leaves out what it cannot read, which would make a coarse level the slide.
    if not slide.levels or slide.levels[0].size.width != width or not slide.is_whole():
        raise SlideError(f"{path}: damaged or cut off, or in an unknown encoding. {COPY_AGAIN}")
    base = slide.levels[0]
    count = base.default_instance.image_data.samples_per_pixel * len(_paths(base))
    size = base.pixel_spacing
    return Source(
        "dicom",
        paint(list(map(slide.raster, slide.levels)), count),
        size and (UM_PER_MM * float(size.width), UM_PER_MM * float(size.height)),
        lambda: min(map(fingerprint, finest)),
    )


class _Dicom:
    def __init__(self, files: list[Path]) -> None:
        self.levels: list[Any] = []
        try:
            opened = WsiDicom.open(files, settings=SETTINGS)
        except WsiDicomError, EOFError:
            return
        weakref.finalize(self, opened.close)
        widest = max(opened.pyramids, key=lambda pyramid: pyramid.size.width)
        self.levels = sorted(widest.levels, key=lambda level: -level.size.width)

    def is_whole(self) -> bool:
        try:
            for level in self.levels:
                self._tile(level, level.tiled_size.height - 1, level.tiled_size.width - 1)
        except DamagedTile:
            return False
        return True

    def raster(self, level: Any) -> Raster:
        tile, dtype = level.tile_size, level.default_instance.image_data.dtype
        read = partial(self._tile, level)
        return Raster(level.size.width, level.size.height, (tile.height, tile.width), dtype, read)

    def _tile(self, level: Any, row: int, column: int) -> Array:
        try:
            return np.dstack([level.get_tile(Point(column, row), path=p) for p in _paths(level)])
        except Exception as error:  # Each of its decoders fails in a way of its own.
            raise DamagedTile from error


def _paths(level: Any) -> list[str | None]:
    """Fluorescence has an optical path for each channel."""
    in_colour = level.default_instance.image_data.samples_per_pixel > 1
    return [None] if in_colour else sorted(level.optical_paths)[: len(DYES)]
