"""Laying fragments out in a section, and serial sections along the glass."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely
from numpy.random import Generator
from shapely import Geometry

from napari_ibd.core.values import Array
from napari_ibd.demo.canvas import Canvas
from napari_ibd.demo.shapes import headings, xy

MARGIN_UM = 500
SECTION_GAP_UM = 2600
STRETCH_UM = 22
STEP = 8
"""Pixels between the points where a warp is worked out; it is interpolated between them."""


@dataclass(frozen=True)
class Pose:
    """Where a fragment lies, and the phases of the slight stretch that the knife gave it."""

    turn: complex
    shift: complex
    stretch: complex = 0

    def place(self, points: Array) -> Array:
        return np.asarray(points * self.turn + self.shift)

    def move(self, shape: Geometry) -> Geometry:
        return shapely.transform(shape, lambda corners: xy(self.place(corners @ [1, 1j])))

    def source(self, placed: Array) -> Array:
        """The fragment's own points that end up at `placed`."""
        own = (placed - self.shift) / self.turn
        phase = own / 260 + self.stretch
        return np.asarray(own + STRETCH_UM * (np.sin(phase.imag) + 1j * np.sin(phase.real)))


def gather(rng: Generator, outlines: list[Geometry]) -> list[Pose]:
    """Fragments around a common centre, each slid outwards until it clears the others."""
    poses, taken = [], shapely.Point(0, 0)
    ways = headings(rng, 1) * np.exp(2j * np.pi * np.arange(len(outlines)) / len(outlines))
    for outline, way in zip(outlines, ways, strict=True):
        hull, gap = outline.convex_hull, rng.uniform(330, 480)
        turn = 1j * way * rng.choice([-1, 1]) * np.exp(1j * rng.uniform(-0.6, 0.6))
        pose = Pose(turn, 500 * way - turn * complex(hull.centroid.x, hull.centroid.y))
        while pose.move(hull).distance(taken) < gap:
            pose = replace(pose, shift=pose.shift + 40 * way)
        poses.append(pose)
        taken |= pose.move(hull)
    return poses


def mount(
    rng: Generator, outlines: list[Geometry], poses: list[Pose], sections: int
) -> tuple[list[list[Pose]], complex]:
    """Each section's poses on the slide, left to right, and the slide's far corner."""
    mounted, edge, height = [], MARGIN_UM, 0
    for _ in range(sections):
        turn = np.exp(1j * rng.uniform(-0.07, 0.07))
        cut = [_recut(rng, pose, turn) for pose in poses]
        left, top, right, bottom = shapely.total_bounds(
            list(map(Pose.move, cut, outlines, strict=True))
        )
        shift = complex(edge - left, MARGIN_UM + rng.uniform(0, 200) - top)
        mounted.append([replace(pose, shift=pose.shift + shift) for pose in cut])
        edge, height = right + shift.real + SECTION_GAP_UM, max(height, bottom + shift.imag)
    return mounted, complex(edge - SECTION_GAP_UM + MARGIN_UM, height + MARGIN_UM)


def _recut(rng: Generator, pose: Pose, turn: complex) -> Pose:
    own = rng.uniform(0.98, 1.02) * np.exp(1j * rng.uniform(-0.025, 0.025))
    shift = pose.shift * turn + complex(*rng.uniform(-25, 25, 2))
    return Pose(pose.turn * turn * own, shift, complex(*rng.uniform(0, 2 * np.pi, 2)))


def lay(slide: Array, image: Array, canvas: Canvas, outline: Geometry, pose: Pose) -> None:
    """Darken `slide` by `image`, which lies on `canvas`. All three have the same µm/px."""
    box = np.array(pose.move(outline).bounds) + 3 * STRETCH_UM * np.array([-1, -1, 1, 1])
    left, top, right, bottom = (box / canvas.mpp).astype(int)
    x, y = np.arange(left, right, STEP), np.arange(top, bottom, STEP)[:, None]
    source = canvas.locate(pose.source((x + 1j * y + STEP * (0.5 + 0.5j)) * canvas.mpp))
    where = cv2.resize(xy(source).astype(np.float32), None, fx=STEP, fy=STEP)
    warped = cv2.remap(image, where, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    under = slide[top:bottom, left:right]
    np.minimum(under, warped[: bottom - top, : right - left], out=under)
