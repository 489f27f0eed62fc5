"""Ratings as coloured frames on their patches."""

import shapely

from napari_ibd.gui.canvas.layers import Layers
from napari_ibd.gui.canvas.marks import Strokes, crossed, rings
from napari_ibd.gui.desk import Desk
from napari_ibd.reports.overlay import MARK_COLOURS
from napari_ibd.review.sheet import EXCLUDED

INSET = 0.03
"""Of a patch's side, so that neighbours' frames do not cover each other."""


def show_ratings(desk: Desk, layers: Layers) -> None:
    strokes = []
    if sheet := desk.sheet:
        patches, marks = sheet.result.grid_of(desk.finding), sheet.patches(desk.finding)
        inset = INSET * patches.grid.size
        for colour, mark in enumerate(MARK_COLOURS, 1):
            bounds = shapely.bounds(patches.boxes(marks == mark, own=True))
            boxes = shapely.box(*(bounds + [inset, inset, -inset, -inset]).T)  # noqa: RUF005
            strokes.append(Strokes((crossed if mark == EXCLUDED else rings)(boxes), colour, 2))
    layers.put_marks("ratings", "Ratings", strokes, tuple(MARK_COLOURS.values()))
