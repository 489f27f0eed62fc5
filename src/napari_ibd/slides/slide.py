"""A scanned image with its pyramid and its µm/px."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import product
from math import inf, isclose, isfinite, prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_ibd.core.errors import SlideError, UnknownMppError
from napari_ibd.core.geometry import Frame
from napari_ibd.core.values import AnyPath, Pixels, Progress, Reporter, silent
from napari_ibd.slides.channels import is_dark_field
from napari_ibd.slides.formats import open_source
from napari_ibd.slides.level import Colour, Level, ReducedLevel, resize
from napari_ibd.slides.screen import ScreenLevel
from napari_ibd.slides.source import Source

if TYPE_CHECKING:
    from dask.array import Array as DaskArray

SYNTHETIC = "napari-ibd synthetic"
"""In the description of a slide that shows no real tissue."""
BELIEVABLE_MPP = (0.05, 40.0)
FINE_ENOUGH = 1.1
"""A level may be this much coarser than asked for: the next one costs 4 to 16 times as much."""
LARGEST_TOP_LEVEL = 4096
MOST_PIXELS_AT_ONCE = 2**25
"""More than these take too long to read while a person waits."""
LARGEST_OVERVIEW = 2**28
"""In pixels. At 8 µm/px that is 13 by 13 cm, and a large glass slide is 7.5 by 5."""


class Slide:
    def __init__(self, path: Path, source: Source, mpp: float | None) -> None:
        self.path = path
        stated, doubt = _believe(source.spacing)
        self.mpp = mpp or stated
        self.warning = "" if mpp else doubt
        """Why the pixel size that the file states is not used."""
        self.format = source.format
        self.origin = source.origin
        self.synthetic = SYNTHETIC in source.description
        self.height, self.width = source.levels[0].shape[:2]
        self.pyramid = list(source.levels)
        while max(self.pyramid[-1].shape) > LARGEST_TOP_LEVEL:
            self.pyramid.append(ReducedLevel(self.pyramid[-1]))
        self.slow_to_show = source.levels[-1].size > 3 * MOST_PIXELS_AT_ONCE
        """It lacks coarse levels, and `warm_up` has not made them yet."""
        self._source = source

    def __repr__(self) -> str:
        return f"Slide({str(self.path)!r}, {self.width} x {self.height} px, mpp={self.mpp})"

    @property
    def frame(self) -> Frame:
        if self.mpp is None:
            raise UnknownMppError(
                f"{self.path}: its µm/px is unknown. "
                f"{self.warning or 'The file states no pixel size.'} "
                "Give it with --mpp, with mpp= in Python, or on the window's Analyse tab."
            )
        return Frame(self.width, self.height, self.mpp)

    @cached_property
    def fingerprint(self) -> str:
        """Names the slide by its content, so that it survives a move or a new name."""
        return self._source.fingerprint()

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

    def warm_up(self, progress: Reporter = silent) -> None:
        """Read the coarsest level, so that the slide then shows at once."""
        # The finest of the made levels that stays in memory gives many short steps.
        kept = [own for own in self.pyramid if isinstance(own, ReducedLevel) and own.is_kept]
        for level in (*kept[:1], self.pyramid[-1]):
            height, width, _ = level.shape
            corners = list(product(range(0, height, 1024), range(0, width, 1024)))
            for done, (top, left) in enumerate(corners):
                progress(Progress("Making levels", done, len(corners)))
                ScreenLevel(level)[top : top + 1024, left : left + 1024]
        self.slow_to_show = False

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
        """The whole slide at `mpp`, read in blocks so that memory is bounded by the result.

        Every analysis starts with it, so it refuses a slide that is not brightfield.
        """
        if not self.pyramid[0].in_colour:
            raise self._not_brightfield("grey, or has fluorescence channels")
        if prod(self.frame.shape(mpp)) > LARGEST_OVERVIEW:
            raise self._too_large()
        down = self.frame.downsample(mpp)
        side = max(round(1024 * self._level_for(down)[1] / down), 1)
        pixels = np.empty((*self.frame.shape(mpp), 3), np.uint8)

        def fill(corner: tuple[int, ...]) -> None:
            top, left = corner
            block = pixels[top : top + side, left : left + side]
            block[:] = self.read(left * down, top * down, block.shape[1], block.shape[0], mpp)

        with ThreadPoolExecutor(os.process_cpu_count()) as pool:
            list(pool.map(fill, product(*(range(0, n, side) for n in pixels.shape[:2]))))
        if is_dark_field(pixels[:-1, :-1]):  # The last row and column may be part padding.
            raise self._not_brightfield("dark, as fluorescence is")
        return pixels

    def _too_large(self) -> SlideError:
        width, height = (side * self.frame.mpp / 1000 for side in (self.width, self.height))
        return SlideError(
            f"{self.path}: at {self.mpp:g} µm/px it measures {width:.0f} x {height:.0f} mm, too "
            "large to analyse. Check its µm/px, which is not its magnification: 20x is about 0.5."
        )

    def _not_brightfield(self, sign: str) -> SlideError:
        return SlideError(
            f"{self.path}: not brightfield in colour: it is {sign}. "
            "It can be viewed, but analysis needs a scan of an H&E stain."
        )

    def _locate(
        self, x: float, y: float, width: int, height: int, mpp: float | None
    ) -> tuple[Level, tuple[int, int, int, int]]:
        if min(width, height) < 1 or not isfinite(x + y) or not (mpp is None or 0 < mpp < inf):
            raise SlideError(
                f"{self.path}: cannot read {width} x {height} px at {mpp} µm/px from {x}, {y}."
            )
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
    return Slide(path, open_source(path), mpp)


def _believe(spacing: tuple[float, float] | None) -> tuple[float | None, str]:
    """The µm/px that a file's own pixel size gives, or why it gives none."""
    if spacing is None:
        return None, ""
    (x, y), (low, high) = spacing, BELIEVABLE_MPP
    if not low <= x <= high:
        return None, f"The file states {x:.3g} µm/px, which is not believable."
    if not isclose(x, y, rel_tol=0.05):
        return None, f"The file states pixels of {x:.3g} by {y:.3g} µm, which are not square."
    return x, ""


def info(path: AnyPath) -> dict[str, Any]:
    """A slide's size in pixels, its µm/px or None, its number of levels and its format.

    There is a `warning` too where the file's own pixel size is not used.
    """
    slide = open_slide(path)
    facts = {"width": slide.width, "height": slide.height, "mpp": slide.mpp}
    warning = {"warning": slide.warning} if slide.warning else {}
    return facts | {"levels": len(slide.pyramid), "format": slide.format} | warning
