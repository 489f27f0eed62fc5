"""Painting a fragment, layer by layer and cell by cell."""

import cv2
import numpy as np
from numpy.random import Generator
from shapely import Geometry

from napari_ibd.core.values import Array
from napari_ibd.demo.canvas import Canvas, Cell
from napari_ibd.demo.disease import Mucosa
from napari_ibd.demo.shapes import grow, headings, inside, jitter, lining, scatter, waves

LAMINA, CYTOPLASM, MUSCLE, SUBMUCOSA = (10, 20), (34, 36), (16, 46), (3, 7)
MUCUS, EXUDATE = (4, 2), (12, 88)
EPITHELIUM_UM, MUSCULARIS_UM = 30, 60

FIBRE = Cell(7, 1.3, (12, 42), spread=0.2)
CLEFT = Cell(4, 2, (2, 5), spread=0.25)
COLLAGEN = Cell(15, 2, (7, 46), spread=0.25)
SPINDLE = Cell(6, 1.4, (105, 26))
LYMPHOCYTE = Cell(2.9, 2.6, (155, 28))
PLASMA_CELL = Cell(5.2, 3.8, (42, 46))
PLASMA_NUCLEUS = Cell(2.8, 2.6, (105, 26), (150, 26))
EOSINOPHIL = Cell(4.2, 3.8, (14, 105))
NEUTROPHIL = Cell(4.4, 4, (10, 92), (12, 66))
LOBE = Cell(1.7, 1.3, (170, 30))
VESSEL = Cell(13, 8, (2, 5), (22, 58), spread=0.25)
RED_CELL = Cell(3.2, 2.4, (2, 125))
COLUMN = Cell(12, 2.2, (30, 40), spread=0.2)
GOBLET = Cell(10, 7.2, (7, 3), (22, 18), spread=0.17)
BASAL_NUCLEUS = Cell(4.8, 2.3, (92, 30), (125, 30))


def paint(rng: Generator, mucosa: Mucosa, crowding: float, mpp: float) -> Canvas:
    """`crowding` scales the number of cells in the lamina propria."""
    outline = mucosa.fragment.outline
    canvas = Canvas(outline, mpp)
    canvas.fill(mucosa.lamina, LAMINA)
    if mucosa.fragment.upright:
        _deep_layers(rng, canvas, mucosa)
    _lamina_propria(rng, canvas, mucosa, crowding)
    _epithelium(rng, canvas, mucosa)
    _inflammation(rng, canvas, mucosa)
    canvas.density = cv2.copyTo(canvas.density, canvas.mask(outline))
    return canvas


def _deep_layers(rng: Generator, canvas: Canvas, mucosa: Mucosa) -> None:
    wall, depth, outline = mucosa.fragment.wall, mucosa.fragment.depth, mucosa.fragment.outline
    muscularis = wall.layer(depth - 2, depth + MUSCULARIS_UM) & outline
    submucosa = wall.layer(depth + MUSCULARIS_UM - 2, 1400) & outline
    canvas.fill(submucosa, SUBMUCOSA)
    canvas.fill(muscularis, MUSCLE)
    for layer, cell, spacing, sway in [
        (submucosa, COLLAGEN, 13, 0.6),
        (submucosa, SPINDLE, 36, 0.6),
        (muscularis, COLLAGEN, 16, 0.15),
        (muscularis, SPINDLE, 19, 0.15),
    ]:
        at = scatter(rng, layer, spacing)
        grain = np.angle(at - 1j * wall.radius) + np.pi / 2 + sway * waves(rng, at, 130)
        canvas.stamp(rng, cell, at, np.exp(1j * grain))
    _vessels(rng, canvas, scatter(rng, submucosa, 130))


def _lamina_propria(rng: Generator, canvas: Canvas, mucosa: Mucosa, crowding: float) -> None:
    lamina = mucosa.lamina
    at = rng.permutation(scatter(rng, lamina, 7.5))
    crowd = crowding * (1 + 0.22 * waves(rng, at, 600))
    canvas.stamp(rng, CLEFT, jitter(rng, at[::4], 4))
    canvas.stamp(rng, FIBRE, jitter(rng, at[1::4], 4))
    kind = rng.random(len(at)) / crowd
    plasma = at[kind < 0.17]
    axis = headings(rng, len(plasma))
    canvas.stamp(rng, PLASMA_CELL, plasma, axis)
    canvas.stamp(rng, EOSINOPHIL, at[(kind > 0.17) & (kind < 0.18)])
    canvas.stamp(rng, PLASMA_NUCLEUS, plasma + 2 * axis)
    canvas.stamp(rng, SPINDLE, at[(kind > 0.18) & (kind < 0.22)])
    canvas.stamp(rng, LYMPHOCYTE, at[(kind > 0.22) & (kind < 0.38)])
    _vessels(rng, canvas, at[::260])
    canvas.fill(mucosa.aggregate, (18, 18))
    canvas.stamp(rng, LYMPHOCYTE, scatter(rng, mucosa.aggregate, 6.8))
    halo = jitter(rng, lining(rng, mucosa.aggregate, 1.2)[0], 34)
    canvas.stamp(rng, LYMPHOCYTE, halo[inside(lamina, halo) & ~inside(mucosa.aggregate, halo)])


def _vessels(rng: Generator, canvas: Canvas, at: Array) -> None:
    canvas.stamp(rng, VESSEL, at)
    canvas.stamp(rng, RED_CELL, jitter(rng, at.repeat(3), 4))


def _epithelium(rng: Generator, canvas: Canvas, mucosa: Mucosa) -> None:
    """One layer of tall cells on every edge of the lamina propria: crypts and surface alike."""
    fragment = mucosa.fragment
    room = fragment.wall.layer(-60, fragment.depth - 3 if fragment.upright else 1400)
    room &= grow(fragment.outline.convex_hull, 12)
    canvas.fill((grow(mucosa.lamina, EPITHELIUM_UM) & room) - mucosa.lamina, CYTOPLASM)
    base, up = _row(rng, mucosa.lamina, room, 5.2)
    canvas.stamp(rng, COLUMN, base[::2] + 16 * up[::2], up[::2])
    at, apex = _row(rng, grow(mucosa.lamina, 21), room, 11)
    share = np.where(inside(fragment.wall.layer(-60, 10), at), 0.25, 0.86)
    share[inside(mucosa.active, at)] = 0.1
    goblets = rng.permutation(np.flatnonzero(rng.random(len(at)) < share))
    canvas.stamp(rng, GOBLET, jitter(rng, at[goblets], 1.7), apex[goblets])
    canvas.stamp(rng, BASAL_NUCLEUS, base + rng.normal(6.5, 1.3, len(up)) * up, up)
    canvas.stamp(rng, SPINDLE, base[::9] - 2 * up[::9], 1j * up[::9])


def _row(rng: Generator, shape: Geometry, room: Geometry, spacing: float) -> tuple[Array, Array]:
    at, outward = lining(rng, shape, spacing)
    kept = inside(room, at)
    return at[kept], outward[kept]


def _inflammation(rng: Generator, canvas: Canvas, mucosa: Mucosa) -> None:
    """Plasma cells where crypts were lost; neutrophils in crypt walls and packed in lumens."""
    canvas.stamp(rng, PLASMA_NUCLEUS, scatter(rng, mucosa.chronic & mucosa.lamina, 17))
    canvas.fill(mucosa.pus, MUCUS)
    canvas.fill(grow(mucosa.pus, -10), EXUDATE)
    at = np.r_[scatter(rng, mucosa.active, 19), scatter(rng, grow(mucosa.pus, -8), 7.5)]
    canvas.stamp(rng, NEUTROPHIL, at)
    lobes = at + 2 * headings(rng, len(at)) * np.exp(1.8j * np.arange(3))[:, None]
    canvas.stamp(rng, LOBE, lobes.ravel())
