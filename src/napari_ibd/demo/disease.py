"""What active and chronic colitis, and a normal lymphoid aggregate, do to a fragment's shapes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.random import Generator
from shapely import Geometry, union_all

from napari_ibd.core.values import Array
from napari_ibd.demo.fragment import Fragment
from napari_ibd.demo.shapes import disc, grow, headings, polygon, rounded, tube, waves

FOCI = 3
"""Of each finding in a fragment, which puts one in most patches of 1 mm."""


@dataclass(frozen=True)
class Mucosa:
    """A fragment with its lesions. `active` and `chronic` hold all that the disease changed."""

    fragment: Fragment
    lamina: Geometry
    pus: Geometry
    aggregate: Geometry
    active: Geometry
    chronic: Geometry


def sites(rng: Generator, fragment: Fragment) -> tuple[Array, Array]:
    """Flat points for active and for chronic foci, taking turns along the fragment."""
    along = np.linspace(-1, 1, 2 * FOCI) * (fragment.length / 2 - 330) * rng.choice([-1, 1])
    zigzag = 0 if fragment.upright else 0.21 * np.resize([-1, 1, 1, -1], len(along))
    depth = fragment.depth * (0.5 + zigzag + rng.uniform(-0.07, 0.07, len(along)))
    flat = along + rng.uniform(-25, 25, len(along)) + 1j * depth
    return flat[::2], flat[1::2]


def afflict(rng: Generator, fragment: Fragment, active: Array, chronic: Array) -> Mucosa:
    """The fragment with a focus at each of these flat points."""
    aggregate = _aggregate(rng, fragment)
    scars = union_all([_scar(fragment, site) for site in chronic])
    distorted = union_all([_distorted(rng, fragment, site) for site in chronic])
    crypts = fragment.crypts[~shapely.intersects(scars, shapely.centroid(fragment.crypts))]
    foci = fragment.wall.bend(active)
    swollen = union_all([s for focus in foci for s in _abscesses(rng, crypts, focus)])
    swollen &= fragment.wall.layer(30, fragment.depth - 8 if fragment.upright else 1400)
    aggregate -= grow(swollen | distorted, 40)
    crowded = union_all(crypts) - grow(swollen | distorted | aggregate, 11)
    drained = union_all(crypts[shapely.intersects(grow(swollen, -45), crypts)])
    glands = rounded(crowded, 22) | drained | swollen | (distorted - grow(swollen, 10))
    inflamed = union_all([grow(swollen, 18), *(disc(focus, 120) for focus in foci)])
    tissue = fragment.outline & fragment.mucosa
    return Mucosa(
        fragment,
        lamina=(fragment.mucosa & grow(fragment.outline.convex_hull, 45)) - glands,
        pus=grow(swollen, -18),
        aggregate=aggregate,
        active=inflamed & tissue,
        chronic=(scars | grow(distorted, 12)) & tissue,
    )


def _aggregate(rng: Generator, fragment: Fragment) -> Geometry:
    """In one fragment of three, at the base of the mucosa, whatever the findings."""
    if rng.random() > 1 / 3:
        return shapely.Polygon()
    centre = rng.uniform(-0.3, 0.3) * fragment.length + 1j * (fragment.depth - 40)
    rim = rng.uniform(140, 200) * np.exp(1j * np.linspace(0, 2 * np.pi, 40, endpoint=False))
    return polygon(fragment.wall.bend(centre + rim * (1 + 0.1 * waves(rng, rim, 500))))


def _abscesses(rng: Generator, crypts: Array, focus: complex) -> Iterator[Geometry]:
    """The swollen part of two crypts near the focus, with room between them."""
    near = crypts[np.argsort(shapely.distance(crypts, disc(focus, 1)))[:8]]
    first = near[1]
    second = near[np.argmax(shapely.distance(first, near) > 60)]
    for crypt in (first, second):
        middle = (crypt & disc(focus, crypt.distance(disc(focus, 1)) + 90)).centroid
        belly = middle.buffer(rng.uniform(64, 80))
        yield (belly | grow(crypt & middle.buffer(rng.uniform(90, 140)), 14)).convex_hull


def _scar(fragment: Fragment, site: complex) -> Geometry:
    """Where the normal crypts are lost."""
    if fragment.upright:
        path = site.real + 1j * np.array([90, fragment.depth - 110])
        return tube(fragment.wall.bend(path), 128)
    return disc(fragment.wall.bend(np.array(site)).item(), 170)


def _distorted(rng: Generator, fragment: Fragment, site: complex) -> Geometry:
    """A dilated, crooked crypt that forks, and stops short of the muscularis."""
    if fragment.upright:
        fork = site.real + rng.uniform(-25, 25) + 1j * fragment.depth * rng.uniform(0.3, 0.42)
        down = 1j * np.exp(1j * rng.uniform(-0.25, 0.25))
        stem = fork.imag + 40
    else:
        fork, down, stem = site, headings(rng, 1).item(), rng.uniform(110, 150)
    sides = rng.permutation([-1, 1]) * rng.uniform(0.45, 1.1, 2)
    lengths = rng.uniform([140, 90], [200, 160])
    limbs = [
        (-down, stem, rng.uniform(48, 64)),
        *zip(down * np.exp(1j * sides), lengths, rng.uniform(42, 68, 2), strict=True),
    ]
    return union_all([_limb(rng, fragment, fork, *limb) for limb in limbs])


def _limb(
    rng: Generator,
    fragment: Fragment,
    start: complex,
    heading: complex,
    length: float,
    radius: float,
) -> Geometry:
    steps = heading * length / 6 * np.exp(1j * np.cumsum(rng.normal(0, 0.28, 6)))
    path = fragment.wall.bend(start + np.r_[0, np.cumsum(steps)])
    radii = radius * (1 + 0.16 * waves(rng, path, 220))
    return union_all(list(map(disc, path, radii, strict=True)))
