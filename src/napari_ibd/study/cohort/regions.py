"""What answers given on some regions say of others: of today's sections, or of another grid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from napari_ibd.core.values import Array
from napari_ibd.tissue.tissue import Tissue

YES, NO, DOUBT, SILENT = 1.0, 0.0, 0.5, np.nan
NUMBERS: dict[str | int, float] = {"yes": YES, "no": NO, "unsure": DOUBT}
"""By a rating's value. A grade has none."""
COVERED = 0.95
"""The share of tissue that counts as all of it, since no two outlines agree to the pixel."""
SAMPLES_A_SIDE = 128

type Answer = tuple[shapely.Geometry, float]


@dataclass(frozen=True, eq=False)
class Regions:
    """The patches or the sections of a slide, as level-0 shapes."""

    shapes: Array
    tissue: Tissue

    def verdicts(self, answers: Sequence[Answer]) -> Array:
        """One person's answers, oldest first, as a verdict on each shape.

        A shape is yes if it holds most of a yes region or lies mostly inside one, and no only
        if no-regions cover its tissue. The newest answer that decides it wins.
        """
        verdicts = np.full(len(self.shapes), SILENT)
        for index, touching in self._touched(answers):
            verdicts[index] = self._verdict(self.shapes[index], touching)
        return verdicts

    def _touched(self, answers: Sequence[Answer]) -> Iterator[tuple[int, list[Answer]]]:
        """Each shape that any answers meet, and those answers, newest first."""
        which, shapes = self._tree.query(np.array([region for region, _ in answers], object))
        for index in np.unique(shapes):
            yield index, [answers[number] for number in np.sort(which[shapes == index])[::-1]]

    def _verdict(self, shape: shapely.Geometry, answers: list[Answer]) -> float:
        x, y = self._tissue_points(shape)
        covered = np.zeros(len(x), bool)
        for region, value in answers:
            if value == NO:
                covered |= shapely.intersects_xy(region, x, y)
                if len(x) and covered.mean() >= COVERED:
                    return NO
            elif (shape & region).area > min(shape.area, region.area) / 2:
                return value
        return SILENT

    def _tissue_points(self, shape: shapely.Geometry) -> tuple[Array, Array]:
        down = self.tissue.frame.downsample(self.tissue.mpp)
        left, top, right, bottom = np.ceil(np.array(shape.bounds) / down).clip(0).astype(int)
        step = max(right - left, bottom - top) // SAMPLES_A_SIDE + 1
        rows, columns = np.nonzero(self.tissue.fragments[top:bottom:step, left:right:step])
        x, y = (left + columns * step + 0.5) * down, (top + rows * step + 0.5) * down
        inside = shapely.contains_xy(shape, x, y)
        return x[inside], y[inside]

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.shapes)
