"""JPEG tiles straight from a TIFF file, several times faster than through OpenSlide."""

import weakref
from pathlib import Path
from threading import Lock

import numpy as np
from imagecodecs import JpegError
from tifffile import COMPRESSION, PLANARCONFIG, TiffFile, TiffPage

from napari_ibd.core.errors import SlideError
from napari_ibd.core.values import Pixels
from napari_ibd.slides.level import DamagedTile, Level

END_OF_JPEG = b"\xff\xd9"


class Tiff:
    """An open TIFF file that threads can share."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = TiffFile(path)
        self._lock = Lock()
        self.close = weakref.finalize(self, self._file.close)
        self._pages = [page.aspage() for page in self._file.pages]

    def is_cut_off(self) -> bool:
        size = self._file.filehandle.size
        return any(
            (np.add(page.dataoffsets, page.databytecounts) > size).any() for page in self._pages
        )

    def level(self, width: int, height: int) -> Level | None:
        """The level of this size, if it is plain tiled JPEG."""
        for page in self._pages:
            if (
                page.shape == (height, width, 3)
                and page.is_tiled
                and page.compression == COMPRESSION.JPEG
                and page.planarconfig == PLANARCONFIG.CONTIG
            ):
                return TiffLevel(self, page)
        return None

    def read(self, offset: int, length: int) -> bytes:
        try:
            with self._lock:
                self._file.filehandle.seek(offset)
                return self._file.filehandle.read(length)
        except OSError as error:
            raise SlideError(
                f"{self.path}: can no longer be read ({error.strerror}). Check its drive."
            ) from error


class TiffLevel(Level):
    def __init__(self, tiff: Tiff, page: TiffPage) -> None:
        super().__init__(page.imagewidth, page.imagelength, (page.tilelength, page.tilewidth))
        self._tiff = tiff
        self._page = page
        self._decode = page.decode

    def decode(self, row: int, column: int) -> Pixels:
        page = self._page
        index = row * page.chunked[1] + column
        if not page.databytecounts[index]:
            return self.blank()
        data = self._tiff.read(page.dataoffsets[index], page.databytecounts[index])
        # The JPEG decoder fills in for a missing end without complaint.
        if not data.rstrip(b"\0").endswith(END_OF_JPEG):
            raise DamagedTile
        try:
            tile = self._decode(data, index, jpegtables=page.jpegtables, _fullsize=True)[0]
        except (JpegError, ValueError) as error:
            raise DamagedTile from error
        return np.asarray(tile, np.uint8).reshape(self.chunks)
