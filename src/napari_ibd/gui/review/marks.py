"""Ratings as coloured frames on their patches, and as outlines where they were drawn."""

from collections.abc import Sequence

import shapely

from napari_ibd.gui.canvas.layers import Layers
from napari_ibd.gui.canvas.marks import Strokes, crossed, rings
from napari_ibd.gui.desk import Desk
from napari_ibd.reports.overlay import MARK_COLOURS
from napari_ibd.review.sheet import EXCLUDED
from napari_ibd.study.ratings import Rating

INSET = 0.03
"""Of a patch's side, so that neighbours' frames do not cover each other."""


def show_ratings(desk: Desk, layers: Layers) -> None:
    strokes = []
    ratings: Sequence[Rating] = ()
    if sheet := desk.sheet:
        patches, marks = sheet.result.grid_of(desk.finding), sheet.patches(desk.finding)
        inset = INSET * patches.grid.size
        for colour, mark in enumerate(MARK_COLOURS, 1):
            bounds = shapely.bounds(patches.boxes(marks == mark, own=True))
            boxes = shapely.box(*(bounds + [inset, inset, -inset, -inset]).T)  # noqa: RUF005
            strokes.append(Strokes((crossed if mark == EXCLUDED else rings)(boxes), colour, 2))
        ratings = sheet.ratings
    elif desk.study and desk.slide:
        ratings = desk.study.ratings_of(desk.slide.fingerprint)
    shown = [r for r in ratings if r.finding == desk.finding and not r.blind]
    for colour, mark in enumerate(MARK_COLOURS, 1):
        if drawn := [r.geometry for r in shown if r.value == mark and r.drawn]:
            strokes.append(Strokes(rings(drawn), colour))
    layers.put_marks("ratings", "Ratings", strokes, tuple(MARK_COLOURS.values()))
