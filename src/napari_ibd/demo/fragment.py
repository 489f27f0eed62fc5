"""The anatomy of one bite of normal colonic mucosa, as shapes in µm."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely
from numpy.random import Generator
from scipy.spatial import KDTree
from shapely import Geometry

from napari_ibd.core.values import Array
from napari_ibd.demo.shapes import (
    disc,
    grow,
    headings,
    inside,
    jitter,
    lattice,
    polygon,
    tube,
    waves,
    xy,
)

CRYPT_UM = 37
"""A normal crypt's radius."""


@dataclass(frozen=True)
class Wall:
    """The curled bowel wall. A flat point is distance along the surface + i·depth below it."""

    radius: float
    ripple: float

    def bend(self, flat: Array) -> Array:
        height = self.radius - flat.imag + 28 * np.sin(flat.real / 170 + self.ripple)
        return np.asarray(1j * (self.radius - height * np.exp(1j * flat.real / self.radius)))

    def layer(self, top: float, bottom: float) -> Geometry:
        along = np.linspace(-1900, 1900, 120)
        return polygon(self.bend(np.r_[along + 1j * top, along[::-1] + 1j * bottom]))


@dataclass(frozen=True)
class Fragment:
    """Its crypts are cut along their length if `upright`, and otherwise across."""

    wall: Wall
    upright: bool
    length: float
    depth: float
    """Of the mucosa, in the plane of the cut."""
    outline: Geometry
    crypts: Array

    @classmethod
    def random(cls, rng: Generator, upright: bool) -> Self:
        wall = Wall(rng.uniform(1700, 2900), rng.uniform(0, 2 * np.pi))
        length = rng.uniform(2500, 3000) if upright else rng.uniform(1900, 2300)
        depth = rng.uniform(470, 560) if upright else rng.uniform(950, 1150)
        outline = _bite(rng, wall, length, depth + upright * rng.uniform(200, 330))
        if upright:
            crypts = _tubes(rng, wall, length, depth)
        else:
            crypts = _tubes(rng, wall, length, 110) + _rounds(rng, wall, outline)
        return cls(wall, upright, length, depth, outline, np.array(crypts))

    @property
    def mucosa(self) -> Geometry:
        return self.wall.layer(0, self.depth if self.upright else self.depth + 250)


def _bite(rng: Generator, wall: Wall, length: float, depth: float) -> Geometry:
    """The torn edge that the forceps leave. Its top lies clear above the surface."""
    turn = np.exp(1j * np.linspace(0, 2 * np.pi, 700, endpoint=False))
    square = turn / (turn.real**4 + turn.imag**4) ** 0.17
    flat = square.real * length / 2 + 1j * (depth / 2 - 80 + square.imag * (depth / 2 + 80))
    rough = sum(size * waves(rng, flat, wave) for size, wave in [(55, 900), (18, 190), (7, 40)])
    torn = polygon(wall.bend(flat + rough * turn))
    return max(shapely.get_parts(torn & wall.layer(-60, 1400)), key=shapely.area)


def _tubes(rng: Generator, wall: Wall, length: float, depth: float) -> list[Geometry]:
    """Test tubes in a rack, from the surface down to `depth`."""
    spacing = rng.uniform(96, 106) * wall.radius / (wall.radius - max(depth, 400))
    mouths = np.arange(-length / 2 - 60, length / 2 + 120, spacing)
    flat = mouths[:, None] + 1j * np.linspace(-40, depth - CRYPT_UM - 16, 12)
    flat += 20 * waves(rng, flat, 1700) + 3 * waves(rng, flat, 330)
    flat -= 1j * rng.uniform(0, 20, (len(flat), 1))
    # Some crypts leave the plane of the cut before they reach the surface.
    starts = rng.choice([0, 0, 0, 0, 3, 4], len(flat)) * (depth > 200)
    return [
        _tube(wall, path[start:], CRYPT_UM + rng.uniform(-7, 4))
        for path, start in zip(flat, starts, strict=True)
    ]


def _tube(wall: Wall, path: Array, radius: float) -> Geometry:
    crypt = tube(wall.bend(path), radius)
    if path[0].imag > 0:
        return crypt
    mouth = np.interp(0, path.imag, path.real) - 28j
    return crypt | disc(wall.bend(np.array(mouth)).item(), radius + 20)


def _rounds(rng: Generator, wall: Wall, outline: Geometry) -> list[Geometry]:
    """Crypts cut across: evenly spaced rings, oval where the cut is oblique."""
    turn, reach = headings(rng, 1), grow(outline, CRYPT_UM)
    centres = lattice(shapely.box(-1700, -1700, 1700, 1700), rng.uniform(104, 116)) * turn
    centres = centres[inside(reach & wall.layer(150, 1400), centres)]
    centres += 10 * (waves(rng, centres, 1000) + 1j * waves(rng, centres, 1000))
    centres = jitter(rng, centres, 4)
    slant = 7 * (1.2 + waves(rng, centres, 1200)) * np.exp(1j * (1.6 + waves(rng, centres, 900)))
    ring = np.exp(1j * np.linspace(0, 2 * np.pi, 20, endpoint=False))
    radii = CRYPT_UM + rng.uniform(-5, 6, len(centres))
    # Crypts that touched would look branched, which is a sign of disease.
    room = (KDTree(xy(centres)).query(xy(centres), 2)[0][:, 1] - 8) / 2
    fit = np.minimum(room / (radii + abs(slant)), 1)[:, None]
    stretch = slant[:, None] * (ring * (abs(slant) / slant)[:, None]).real
    return list(shapely.polygons(xy(centres[:, None] + fit * (radii[:, None] * ring + stretch))))
