"""Polygons as they travel: valid, and to a hundredth of a level-0 pixel, as QuPath keeps them."""

from collections.abc import Sequence

import shapely

DECIMALS = 2
FARTHEST = 10**9
"""Level-0 pixels from the origin. No slide comes near it."""

type Ring = Sequence[Sequence[float]]


def polygon(outline: Ring = (), *holes: Ring) -> shapely.Geometry:
    """Rings need not be closed. One of under three points encloses nothing."""
    if len(outline) < 3:
        return shapely.Polygon()
    rings = [[point[:2] for point in ring] for ring in (outline, *holes) if len(ring) >= 3]
    if not all(abs(number) < FARTHEST for ring in rings for point in ring for number in point):
        raise ValueError("a coordinate is no place on any slide")
    return shapely.Polygon(rings[0], rings[1:])


def mended(shape: shapely.Geometry) -> shapely.Geometry:
    return shapely.make_valid(shape, method="structure", keep_collapsed=False)


def tidy(shape: shapely.Geometry, shift: tuple[int, int] = (0, 0)) -> shapely.Geometry:
    """The one spelling of a shape's area, whichever way round its points were listed."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    areas = shapely.MultiPolygon([part for part in parts if isinstance(part, shapely.Polygon)])
    shape = shapely.transform(areas, lambda points: (points + shift).round(DECIMALS) + 0.0)
    if not shape.is_valid:
        shape = shapely.set_precision(mended(shape), 10**-DECIMALS)
    shape = shapely.remove_repeated_points(shape)
    if len(parts := shapely.get_parts(shape)) == 1:
        [shape] = parts
    if shape.area and shape.equals(box := shapely.box(*shape.bounds)):
        return box  # As a study spells its patches.
    return shapely.orient_polygons(shape.normalize())
