"""What people painted over each slide's mask, as the journal holds it."""

from collections import defaultdict
from uuid import uuid4

import shapely

from napari_ibd.core.errors import StudyError
from napari_ibd.study.journal import Change, Journal
from napari_ibd.study.register import Entry
from napari_ibd.tissue.painting import PAINTS, Stroke

STROKE = "stroke"
"""Journal kind: a stroke's `area` as WKT, and its `paint`."""


def strokes_of(journal: Journal, slide: str | None = None) -> defaultdict[str, tuple[Stroke, ...]]:
    """By fingerprint, oldest first: of one slide, or of all."""
    strokes: defaultdict[str, tuple[Stroke, ...]] = defaultdict(tuple)
    for change in journal.in_force(STROKE, slide):
        area = shapely.from_wkt(change.value["area"])
        strokes[change.slide] += (Stroke(area, change.value["paint"]),)
    return strokes


def add_stroke(journal: Journal, entry: Entry, stroke: Stroke, author: str) -> None:
    if stroke.paint not in PAINTS:
        raise StudyError(f"There is no paint {stroke.paint!r}. Use one of: {', '.join(PAINTS)}.")
    area = shapely.make_valid(stroke.area) & entry.box
    if not area.area:
        raise StudyError(f"{entry.name}: the painted area does not lie on the slide.")
    value = {"area": shapely.to_wkt(area, 1), "paint": stroke.paint}
    change = Change(STROKE, entry.fingerprint, uuid4().hex, value)
    journal.append([change], author, f"Painted {stroke.paint} on {entry.name}")


def clear_strokes(journal: Journal, entry: Entry, author: str) -> None:
    if not (keys := journal.values(STROKE, entry.fingerprint)):
        raise StudyError(f"{entry.name}: nothing is painted on its mask.")
    changes = [Change(STROKE, entry.fingerprint, key, None) for key in keys]
    journal.append(changes, author, f"Went back to the mask as found in {entry.name}")
