"""A scanned image with its pyramid and its µm/px."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from hashlib import sha256
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_ibd.core.errors import SlideError, UnknownMppError
from napari_ibd.core.geometry import Frame
from napari_ibd.core.values import AnyPath, Pixels
from napari_ibd.slides.level import Colour, Level, ReducedLevel, resize
from napari_ibd.slides.scanners import COPY_AGAIN, Source, open_source

if TYPE_CHECKING:
    from dask.array import Array as DaskArray

SYNTHETIC = "napari-ibd synthetic"
"""In the description of a slide that shows no real tissue."""
BELIEVABLE_MPP = (0.05, 40.0)
FINE_ENOUGH = 1.1
"""A level may be this much coarser than asked for: the next one costs 4 to 16 times as much."""
LARGEST_TOP_LEVEL = 4096


class Slide:
    def __init__(self, path: Path, source: Source, mpp: float | None) -> None:
        self.path = path
        self.mpp = mpp
        self.format = source.format
        self.origin = source.origin
        self.synthetic = SYNTHETIC in source.description
        self.height, self.width = source.levels[0].shape[:2]
        self.pyramid = list(source.levels)
        while max(self.pyramid[-1].shape) > LARGEST_TOP_LEVEL:
            self.pyramid.append(ReducedLevel(self.pyramid[-1]))
        self._source = source

    def __repr__(self) -> str:
        return f"Slide({str(self.path)!r}, {self.width} x {self.height} px, mpp={self.mpp})"

    @property
    def frame(self) -> Frame:
        if self.mpp is None:
            raise UnknownMppError(
                f"{self.path}: its µm/px is unknown, as the file states no believable pixel size. "
                "Give it with --mpp, with mpp= in Python, or under Tiling in the window."
            )
        return Frame(self.width, self.height, self.mpp)

    @cached_property
    def fingerprint(self) -> str:
        """Names the slide by its content, so that it survives a move or a new name."""
        return fingerprint(self.path, self._source.companions_hash)

    @cached_property
    def levels(self) -> list[DaskArray]:
        """The pyramid, finest first."""
        from dask.array.core import from_array

        options: dict[str, Any] = {"name": False, "inline_array": True, "fancy": False}
        return [
            from_array(level, (512, 512, 3), meta=np.empty((0, 0, 0), np.uint8), **options)  # type: ignore[no-untyped-call]
            for level in self.pyramid
        ]

    @property
    def damaged_tiles(self) -> int:
        """How many of the tiles read so far were lost. They show as glass."""
        return sum(len(level.damaged) for level in self.pyramid)

    def read(
        self,
        x: float,
        y: float,
        width: int,
        height: int,
        mpp: float | None = None,
        padding: Colour | None = None,
    ) -> Pixels:
        """`width` by `height` pixels at `mpp`, from the level-0 point `x`, `y`.

        With no `mpp` they are level 0's. Outside the slide lies `padding`, or the background.
        """
        level, box = self._locate(x, y, width, height, mpp)
        return resize(level.window(*box, padding), width, height)

    def is_damaged(self, x: float, y: float, width: int, height: int, mpp: float) -> bool:
        """Whether that `read` met a lost tile."""
        level, box = self._locate(x, y, width, height, mpp)
        return level.is_damaged(*box)

    def overview(self, mpp: float) -> Pixels:
        """The whole slide at `mpp`, read in blocks so that memory is bounded by the result."""
        down = self.frame.downsample(mpp)
        side = max(round(1024 * self._level_for(down)[1] / down), 1)
        pixels = np.empty((*self.frame.shape(mpp), 3), np.uint8)

        def fill(corner: tuple[int, ...]) -> None:
            top, left = corner
            block = pixels[top : top + side, left : left + side]
            block[:] = self.read(left * down, top * down, block.shape[1], block.shape[0], mpp)

        with ThreadPoolExecutor(os.process_cpu_count()) as pool:
            list(pool.map(fill, product(*(range(0, n, side) for n in pixels.shape[:2]))))
        return pixels

    def _locate(
        self, x: float, y: float, width: int, height: int, mpp: float | None
    ) -> tuple[Level, tuple[int, int, int, int]]:
        if width < 1 or height < 1 or (mpp is not None and not mpp > 0):
            raise SlideError(f"{self.path}: cannot read {width} x {height} px at {mpp} µm/px.")
        wanted = 1 if mpp is None else self.frame.downsample(mpp)
        level, down = self._level_for(wanted)
        width, height = (max(round(n * wanted / down), 1) for n in (width, height))
        return level, (round(x / down), round(y / down), width, height)

    def _level_for(self, downsample: float) -> tuple[Level, float]:
        """The coarsest level that is fine enough, and its own downsample."""
        levels = [(level, self._downsample(level)) for level in self.pyramid]
        return [pair for pair in levels if pair[1] <= max(downsample * FINE_ENOUGH, 1)][-1]

    def _downsample(self, level: Level) -> float:
        """A ratio such as 16.003 only shows that the level's size was rounded."""
        ratio = self.width / level.shape[1]
        return round(ratio) if abs(self.width / round(ratio) - level.shape[1]) <= 1 else ratio


def open_slide(path: AnyPath, mpp: float | None = None) -> Slide:
    """Open a slide without reading its pixels. `mpp` overrides the file's own µm/px."""
    path = Path(path)
    low, high = BELIEVABLE_MPP
    if mpp is not None and not low <= mpp <= high:
        raise SlideError(f"{path}: {mpp} is no believable µm/px. Give one from {low} to {high:g}.")
    try:
        with path.open("rb") as file:
            if not file.read(1):
                raise SlideError(f"{path}: the file is empty. {COPY_AGAIN}")
    except OSError as error:
        raise SlideError(f"{path}: {error.strerror}. Check the path to the slide.") from error
    source = open_source(path)
    if mpp is None and source.mpp and low <= source.mpp <= high:
        mpp = source.mpp
    return Slide(path, source, mpp)


def info(path: AnyPath) -> dict[str, Any]:
    """A slide's size in pixels, its µm/px or None, its number of levels and its format."""
    slide = open_slide(path)
    size = {"width": slide.width, "height": slide.height}
    return size | {"mpp": slide.mpp, "levels": len(slide.pyramid), "format": slide.format}


def fingerprint(path: Path, salt: str = "") -> str:
    """A hash of a file's size and of 64 evenly spaced samples: all of it, up to 4 MiB.

    Studies store it, so it can never change.
    """
    size, sample = path.stat().st_size, 2**16
    digest = sha256(f"{size}{salt}".encode())
    with path.open("rb") as file:
        for start in sorted({max(size - sample, 0) * n // 63 for n in range(64)}):
            file.seek(start)
            digest.update(file.read(sample))
    return digest.hexdigest()[:32]
