"""Random shapes and points in µm. Points are complex numbers, x + iy, so turning is a product."""

import numpy as np
import shapely
from numpy.random import Generator
from shapely import Geometry

from napari_ibd.core.values import Array


def xy(points: Array) -> Array:
    return np.stack([points.real, points.imag], axis=-1)


def grow(shape: Geometry, by: float) -> Geometry:
    return shapely.buffer(shape, by, quad_segs=5)


def rounded(shape: Geometry, radius: float) -> Geometry:
    """The shape without its corners, and without parts too thin to hold this radius."""
    return grow(grow(shape, -radius), radius)


def tube(path: Array, radius: float) -> Geometry:
    return grow(shapely.linestrings(xy(path)), radius)


def disc(centre: complex, radius: float) -> Geometry:
    return shapely.Point(centre.real, centre.imag).buffer(radius, quad_segs=8)


def polygon(points: Array) -> Geometry:
    return shapely.make_valid(shapely.polygons(xy(points)), method="structure")


def inside(shape: Geometry, points: Array) -> Array:
    shapely.prepare(shape)
    return np.asarray(shapely.contains_xy(shape, points.real, points.imag))


def headings(rng: Generator, count: int) -> Array:
    return np.exp(2j * np.pi * rng.random(count))


def jitter(rng: Generator, points: Array, by: float) -> Array:
    return np.asarray(points + rng.normal(0, by, 2 * len(points)).view(complex))


def waves(rng: Generator, points: Array, length: float) -> Array:
    """A smooth random field, about -1 to 1, that repeats about every `length`."""
    across = (points[..., None] * headings(rng, 4) * rng.uniform(0.6, 1.6, 4)).real
    phase = 2 * np.pi * (across / length + rng.random(4))
    return np.asarray(np.sin(phase.astype(np.float32)).sum(axis=-1) / 2)


def lattice(shape: Geometry, spacing: float) -> Array:
    """A honeycomb of points over the shape's bounding box."""
    left, top, right, bottom = np.nan_to_num(shape.bounds)
    x, y = np.meshgrid(np.arange(left, right, spacing), np.arange(top, bottom, spacing * 0.866))
    x[::2] += spacing / 2
    return np.asarray(x + 1j * y).ravel()


def scatter(rng: Generator, shape: Geometry, spacing: float) -> Array:
    """Points that fill the shape at random, yet seldom touch, as cells do."""
    points = jitter(rng, lattice(shape, spacing), spacing * 0.28)
    return points[inside(shape, points)]


def rings(shape: Geometry) -> Array:
    return np.asarray(shapely.get_rings(shapely.get_parts(shape)))


def lining(rng: Generator, shape: Geometry, spacing: float) -> tuple[Array, Array]:
    """Points along the shape's edges, and the outward heading at each."""
    corners, ring = shapely.get_coordinates(
        rings(shapely.orient_polygons(shape)), return_index=True
    )
    points = corners @ [1, 1j]
    steps = np.diff(points) * (np.diff(ring) == 0)
    start, steps = points[:-1][steps != 0], steps[steps != 0]
    reach = np.cumsum(abs(steps))
    count = int(abs(steps).sum() / spacing)
    at = (np.arange(count) + rng.uniform(0.3, 0.7, count)) * spacing
    edge = np.searchsorted(reach, at)
    forward = steps[edge] / abs(steps[edge])
    return start[edge] + steps[edge] - (reach[edge] - at) * forward, -1j * forward
