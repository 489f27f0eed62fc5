"""A slide's stain, estimated once on its clean tissue, and the slide in other colours."""

from threading import Condition

import cv2
import numpy as np
from cachetools import LRUCache, cached

from napari_ibd.core.lazy import LazyImage
from napari_ibd.core.values import Array
from napari_ibd.slides.level import Level
from napari_ibd.slides.slide import Slide
from napari_ibd.tissue.find import find_tissue
from napari_ibd.tissue.normalisation import Recolouring, Sample, normaliser, one_stain
from napari_ibd.tissue.stain import glass_colour
from napari_ibd.tissue.tissue import TISSUE

STAINS = ("haematoxylin", "eosin")
WINDOWS, WINDOW_UM, FINEST_MPP = 64, 48, 1
GLASS_MPP = 32
_KEPT = 64


@cached(
    LRUCache(_KEPT), lambda slide, way: (slide.fingerprint, slide.mpp, way), condition=Condition()
)
def recolouring(slide: Slide, way: str) -> Recolouring:
    """By a method of normalisation, or to one of `STAINS` alone. All patches get the same."""
    glass = glass_colour(slide.overview(GLASS_MPP))
    if way in STAINS:
        return one_stain(STAINS.index(way), glass)
    return normaliser(sample_of(slide, glass), way)


def sample_of(slide: Slide, glass: Array) -> Sample:
    """Small windows from all over the tissue, clear of its edges and of artifacts."""
    tissue, mpp = find_tissue(slide), max(slide.frame.mpp, FINEST_MPP)
    clean = (tissue.labels == TISSUE).view(np.uint8)
    inner = cv2.erode(clean, np.ones((round(WINDOW_UM / tissue.mpp) + 1,) * 2, np.uint8))
    if not len(places := np.flatnonzero(inner if inner.any() else clean)):
        return Sample(np.empty((0, 3), np.uint8), glass)
    places = places[np.linspace(0, len(places) - 1, WINDOWS).astype(int)]
    centres_um = (np.column_stack(np.divmod(places, clean.shape[1])) + 0.5) * tissue.mpp
    corners, side = (centres_um - WINDOW_UM / 2) / slide.frame.mpp, round(WINDOW_UM / mpp)
    return Sample.of(np.vstack([slide.read(x, y, side, side, mpp) for y, x in corners]), glass)


class Recoloured(LazyImage):
    """One level of a slide."""

    dtype = np.dtype(np.uint8)
    chunks = (256, 256, 3)

    def __init__(self, level: Level, recolour: Recolouring) -> None:
        self.level, self.recolour, self.shape = level, recolour, level.shape

    def window(self, left: int, top: int, width: int, height: int) -> Array:
        pixels = self.level.window(left, top, width, height)
        return self.recolour(pixels) if pixels.size else pixels
