"""The part of a slide that a picture shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10

import shapely

from napari_ibd.core.values import Pixels
from napari_ibd.slides.slide import Slide

OVERVIEW_PX = 1200
MARGIN = 0.06


@dataclass(frozen=True)
class View:
    """In level-0 pixels."""

    x: int
    y: int
    width: int
    height: int
    down: int
    """Level-0 pixels to one of the picture."""
    mpp: float

    @classmethod
    def of(cls, slide: Slide, box: Sequence[float], pixels: int) -> View:
        """Of a level-0 x, y, width and height, with at most this many pixels a side."""
        x, y, *sides = map(round, box)
        down = max(ceil(max(sides) / pixels), 1)
        width, height = (max(ceil(side / down), 1) * down for side in sides)
        return cls(x, y, width, height, down, slide.frame.mpp)

    @classmethod
    def around(cls, outlines: list[shapely.Geometry], slide: Slide) -> View:
        """Of the part that holds the tissue."""
        shapes = outlines or [shapely.box(0, 0, slide.width, slide.height)]
        start, end = shapely.total_bounds(shapes).reshape(2, 2)
        margin = MARGIN * max(end - start)
        sides = map(ceil, end - start + 2 * margin)
        return cls.of(slide, (*(start - margin), *sides), OVERVIEW_PX)

    @property
    def extent(self) -> tuple[int, int, int, int]:
        """Left, right, bottom and top, as Matplotlib takes them."""
        return self.x, self.x + self.width, self.y + self.height, self.y

    @property
    def scale_bar(self) -> tuple[str, float]:
        """A round length of at most a quarter of the width, and that in level-0 pixels."""
        most = self.width * self.mpp / 4
        power = 10 ** floor(log10(most))
        um = max(power * step for step in (1, 2, 5) if power * step <= most)
        return f"{um / 1000:g} mm" if um >= 1000 else f"{um:g} µm", um / self.mpp

    def read(self, slide: Slide) -> Pixels:
        sides = self.width // self.down, self.height // self.down
        return slide.read(self.x, self.y, *sides, self.mpp * self.down)
