"""The tiles and strips of a TIFF file's pages."""

import weakref
from collections.abc import Sequence
from functools import partial
from math import ceil
from operator import add
from pathlib import Path
from threading import Lock

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TIFF, TiffFile, TiffFrame, TiffPage, TiffPageSeries

from napari_ibd.core.values import Array
from napari_ibd.slides.channels import DYES, Raster
from napari_ibd.slides.level import DamagedTile
from napari_ibd.slides.source import cut_off, unreadable

PLAIN = {PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR}
"""Whose samples are decoded as amounts of light, unlike a palette's or CMYK's."""
END_OF_JPEG = b"\xff\xd9"
LARGEST_STRIPPED_BYTES = 64 * 2**20
"""Each strip spans the image, so a larger one would be decoded over and over."""

type Page = TiffPage | TiffFrame


class Tiff:
    """An open TIFF file that threads can share."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.file = TiffFile(path, _multifile=False)
        self._lock = Lock()
        self.close = weakref.finalize(self, self.file.close)
        if self._is_cut_off():
            raise cut_off(path)

    def layout(self, series: TiffPageSeries) -> tuple[Raster, int]:
        """A level, and its number of channels."""
        key, pages = series.keyframe, _channel_pages(series)
        if key.compression not in TIFF.DECOMPRESSORS or key.dtype is None:
            raise ValueError(f"its compression or sample format is unknown: {key.compression!r}")
        if key.photometric not in PLAIN or (
            not key.is_tiled and key.nbytes > LARGEST_STRIPPED_BYTES
        ):
            from napari_ibd.slides.pictures import unpack_pages

            return unpack_pages(self.path, [page.treeindex for page in pages])
        tile = (
            (key.tilelength, key.tilewidth) if key.is_tiled else (key.rowsperstrip, key.imagewidth)
        )
        _ = key.decode  # It is made on first use, which threads must not race for.
        read = partial(self._tile, pages, tile)
        raster = Raster(key.imagewidth, key.imagelength, tile, key.dtype, read)
        return raster, len(pages) * key.samplesperpixel

    def _tile(
        self, pages: Sequence[Page], tile: tuple[int, int], row: int, column: int
    ) -> Array | None:
        key = pages[0].keyframe
        assert key is not None
        rows, columns = ceil(key.imagelength / tile[0]), ceil(key.imagewidth / tile[1])
        indices = [(plane * rows + row) * columns + column for plane in range(key.shaped[0])]
        try:
            parts = [self._segment(page, key, index) for page in pages for index in indices]
            if not (scanned := [part for part in parts if part is not None]):
                return None
            if len(parts) == 1:
                return scanned[0]
            return np.dstack([np.zeros_like(scanned[0]) if p is None else p for p in parts])
        except (RuntimeError, ValueError, IndexError) as error:
            raise DamagedTile from error

    def _segment(self, page: Page, key: TiffPage, index: int) -> Array | None:
        if not page.databytecounts[index]:
            return None
        data = self._read(page.dataoffsets[index], page.databytecounts[index])
        # The JPEG decoder fills in for a missing end without complaint.
        if key.compression == COMPRESSION.JPEG and not data.rstrip(b"\0").endswith(END_OF_JPEG):
            raise DamagedTile
        tables = page.jpegtables or key.jpegtables
        decoded, *_ = key.decode(data, index, jpegtables=tables, _fullsize=True)
        return np.squeeze(np.asarray(decoded), 0)

    def _read(self, offset: int, length: int) -> bytes:
        try:
            with self._lock:
                self.file.filehandle.seek(offset)
                return self.file.filehandle.read(length)
        except OSError as error:
            raise unreadable(self.path, error) from error

    def _is_cut_off(self) -> bool:
        """tifffile passes over pages that lie beyond the end, so look for a link to one."""
        size, pages = self.file.filehandle.size, list(self.file.pages)
        link = self._read(self.file.pages.next_page_offset or 0, self.file.tiff.offsetsize)
        if not pages or link != bytes(self.file.tiff.offsetsize):
            return True
        if any(offset >= size for page in pages for offset in page.subifds or ()):
            return True
        pages += [level for page in pages for level in page.pages or ()]
        ends = (map(add, page.dataoffsets, page.databytecounts, strict=True) for page in pages)
        return any(max(own, default=0) > size for own in ends)


def _channel_pages(series: TiffPageSeries) -> list[Page]:
    """One for each channel: of a stack, at the first time and the middle focal plane."""
    outer = series.axes[: series.ndim - series.keyframe.ndim]
    numbers = np.arange(len(series)).reshape(series.shape[: len(outer)])
    # A stack that names no axes is one of channels, unless its pages are in colour.
    channels = (
        "C" if "C" in outer or series.keyframe.samplesperpixel > 1 else outer[-1:].strip("TZ")
    )
    chosen = tuple(
        slice(len(DYES)) if axis == channels else length // 2 * (axis == "Z")
        for axis, length in zip(outer, numbers.shape, strict=True)
    )
    pages = [series[int(number)] for number in numbers[chosen].flat]
    if None in pages:
        raise ValueError("some of its channels are in other files")
    return [page for page in pages if page]
