"""Strokes that a user painted over the mask. They never take a section away, or renumber one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely

from napari_ibd.core.values import Array
from napari_ibd.tissue.tissue import CLASSES, GLASS, NO_TISSUE, TISSUE, Tissue

NO_ARTIFACT = "no artifact"
"""Gives back what the filter took, and leaves glass alone. `tissue` makes tissue of glass too."""
PAINTS = (NO_ARTIFACT, *CLASSES[TISSUE:])


@dataclass(frozen=True)
class Stroke:
    area: shapely.Geometry
    """In level-0 pixels."""
    paint: str
    """One of `PAINTS`."""


def paint(found: Tissue, strokes: Sequence[Stroke]) -> Tissue:
    """Each stroke lies over those before it."""
    if not strokes:
        return found
    labels = found.labels.copy()
    top = numbered([stroke.area for stroke in strokes], found).ravel()
    places = np.flatnonzero(top)
    paints = np.array([PAINTS.index(stroke.paint) for stroke in strokes])[top[places] - 1]
    stained = (found.labels.take(places) != GLASS) & ~found.white.take(places)
    unspoiled = TISSUE * (stained | (found.fragments.take(places) > 0))
    labels.put(places, np.where(paints == PAINTS.index(NO_ARTIFACT), unspoiled, paints))
    return _with_new_tissue(replace(found, labels=labels))


def _with_new_tissue(tissue: Tissue) -> Tissue:
    """It joins a fragment that it touches, or else is a new one of the nearest section."""
    new = (tissue.labels == TISSUE) & (tissue.fragments == 0)
    if not new.any():
        return tissue
    count, pieces, _, centres = cv2.connectedComponentsWithStats(new.view(np.uint8))
    beside = cv2.dilate(tissue.fragments.astype(np.float32), np.ones((3, 3), np.uint8))
    owners = np.zeros(count, int)
    np.maximum.at(owners, pieces[new], beside[new].astype(int))
    alone = np.flatnonzero(owners == 0)[1:]
    owners[alone] = len(tissue.section_of) + np.arange(len(alone))
    sections = np.ones(len(alone), int)
    if len(alone) and tissue.outlines:
        points = shapely.points(centres[alone] * tissue.frame.downsample(tissue.mpp))
        sections += shapely.STRtree(tissue.outlines).nearest(points)
    section_of = np.append(tissue.section_of, sections)
    fragments = tissue.fragments.astype(np.min_scalar_type(len(section_of)))
    fragments[new] = owners[pieces[new]]
    notes = tuple(note for note in tissue.notes if note != NO_TISSUE)
    return replace(tissue, fragments=fragments, section_of=section_of, notes=notes)


def numbered(polygons: Sequence[shapely.Geometry], tissue: Tissue) -> Array:
    """Each polygon's number, from 1, on the tissue's raster."""
    numbers = np.zeros(tissue.labels.shape, np.int32)
    down = tissue.frame.downsample(tissue.mpp)
    for number, polygon in enumerate(polygons, 1):
        for part in shapely.get_parts(polygon):
            rings = [shapely.get_coordinates(ring) // down for ring in shapely.get_rings(part)]
            cv2.fillPoly(numbers, [ring.astype(np.int32) for ring in rings], (number,))
    return numbers
