"""A seeded, synthetic H&E slide of colon biopsies, with known lesions."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import cv2
import numpy as np
from numpy.random import Generator
from shapely import Geometry

from napari_ibd.core.errors import IbdError
from napari_ibd.core.values import AnyPath, Array, Pixels
from napari_ibd.demo.canvas import Canvas
from napari_ibd.demo.cells import paint
from napari_ibd.demo.disease import Mucosa, afflict, sites
from napari_ibd.demo.fragment import Fragment
from napari_ibd.demo.lesions import Lesions
from napari_ibd.demo.mounting import Pose, gather, lay, mount
from napari_ibd.demo.stain import GLASS, Stain
from napari_ibd.slides.writer import write_slide

LEAST_COVER = 0.05
MASK_MPP = 8.0
COARSEST_MPP = 2.0
"""Nuclei need pixels this fine, so a coarser slide is drawn at this scale and shrunk."""
ANATOMY, DISEASE, CELLS, STAIN = range(4)


@dataclass(frozen=True)
class Biopsy:
    """The seed alone sets anatomy, stain and cell density, whatever the findings and `mpp`.

    Foci are spread over every fragment, unless `cover` confines them to one contiguous share
    of the section's tissue. That share is met to the nearest ninth, since a section has nine
    foci of a finding, and there is always at least one.
    """

    seed: int
    active: bool = False
    chronic: bool = False
    sections: int = 2
    cover: float | None = None
    mpp: float = 1.0

    def __post_init__(self) -> None:
        for fine, remedy in [
            (self.seed >= 0, "a seed of 0 or more"),
            (self.sections >= 1, "at least one section"),
            (self.cover is None or LEAST_COVER <= self.cover <= 1, "a cover from 0.05 to 1"),
            (0.25 <= self.mpp <= MASK_MPP, "an mpp from 0.25 to 8"),
        ]:
            if not fine:
                raise IbdError(f"{self} cannot be drawn. Give {remedy}.")

    @property
    def abnormal(self) -> bool:
        return self.active or self.chronic

    def write(self, path: AnyPath) -> Lesions:
        """Write the slide, with its sections side by side."""
        write_slide(path, self.pixels(), self.mpp, synthetic=True)
        return self.lesions()

    def pixels(self) -> Pixels:
        mpp, rng = min(self.mpp, COARSEST_MPP), self._rng(CELLS)
        mucosae, crowding = self._block.mucosae, rng.uniform(0.7, 1.4)
        canvases = [paint(rng, mucosa, crowding, mpp) for mucosa in mucosae]
        area = sum(mucosa.fragment.outline.area for mucosa in mucosae) / mpp**2
        uptake = np.sum([cv2.sumElems(canvas.density)[:2] for canvas in canvases], axis=0) / area
        stain = Stain.random(self._rng(STAIN), uptake)
        slide = np.full((*self._block.shape(mpp), 3), GLASS, np.uint8)
        for mucosa, canvas, poses in zip(mucosae, canvases, self._block.poses, strict=True):
            image = stain.colour(canvas.density, mpp)
            for pose in poses:
                lay(slide, image, canvas, mucosa.fragment.outline, pose)
        if mpp == self.mpp:
            return slide
        size = self._block.shape(self.mpp)[::-1]
        return np.asarray(cv2.resize(slide, size, interpolation=cv2.INTER_AREA), np.uint8)

    def lesions(self) -> Lesions:
        mucosae = self._block.mucosae
        active = self._block.mask([mucosa.active for mucosa in mucosae])
        return Lesions(MASK_MPP, active, self._block.mask([mucosa.chronic for mucosa in mucosae]))

    def _rng(self, stream: int) -> Generator:
        return np.random.default_rng([self.seed, stream])

    @cached_property
    def _block(self) -> _Block:
        rng, disease = self._rng(ANATOMY), self._rng(DISEASE)
        fragments = [Fragment.random(rng, upright) for upright in (True, False, rng.random() < 0.6)]
        outlines = [fragment.outline for fragment in fragments]
        poses = gather(rng, outlines)
        foci = self._foci(disease, fragments, poses)
        mucosae = [
            afflict(child, fragment, *own)
            for child, fragment, own in zip(disease.spawn(3), fragments, foci, strict=True)
        ]
        mounted, corner = mount(rng, outlines, poses, self.sections)
        return _Block(mucosae, list(zip(*mounted, strict=True)), corner)

    def _foci(
        self, rng: Generator, fragments: list[Fragment], poses: list[Pose]
    ) -> list[tuple[Array, Array]]:
        """Each fragment's active and chronic foci: the share `cover` nearest to one of them."""
        flat = np.array([sites(rng, fragment) for fragment in fragments])
        placed = np.array(
            [p.place(f.wall.bend(own)) for p, f, own in zip(poses, fragments, flat, strict=True)]
        )
        distance = abs(placed - rng.choice(placed.ravel()))
        limit = np.quantile(distance, self.cover or 1, (0, 2), method="closest_observation")
        kept = (distance <= limit[:, None]) & np.array([[self.active], [self.chronic]])
        return [(own[0][keep[0]], own[1][keep[1]]) for own, keep in zip(flat, kept, strict=True)]


@dataclass(frozen=True)
class _Block:
    """Each fragment with its pose in every section, and the slide's far corner in µm."""

    mucosae: list[Mucosa]
    poses: list[tuple[Pose, ...]]
    corner: complex

    def shape(self, mpp: float) -> tuple[int, int]:
        # Whole mask pixels, so that the slide has one size in µm at every usual scale.
        rows, columns = ceil(self.corner.imag / MASK_MPP), ceil(self.corner.real / MASK_MPP)
        return round(rows * MASK_MPP / mpp), round(columns * MASK_MPP / mpp)

    def mask(self, shapes: list[Geometry]) -> Array:
        """One shape of each fragment, wherever that fragment lies."""
        slide = np.full(self.shape(MASK_MPP), 255, np.uint8)
        for shape, mucosa, poses in zip(shapes, self.mucosae, self.poses, strict=True):
            canvas = Canvas(mucosa.fragment.outline, MASK_MPP)
            for pose in poses:
                lay(slide, ~canvas.mask(shape), canvas, mucosa.fragment.outline, pose)
        return slide < 128
