"""Overviews drawn at 8 µm/px, and the tissue found on them."""

from types import SimpleNamespace

import cv2
import numpy as np

from napari_ibd.core.geometry import Frame
from napari_ibd.tissue.find import find_tissue
from napari_ibd.tissue.tissue import TissueSettings

GLASS = (244, 243, 244)
MUCOSA = (200, 150, 200)
LYMPHOID = (75, 50, 130)
BLOOD = (190, 40, 55)
MUSCLE = (225, 110, 165)
MUCIN = (208, 208, 228)


def glass(rows=400, columns=400):
    return np.full((rows, columns, 3), GLASS, np.uint8)


def disc(pixels, x, y, mm2, colour=MUCOSA):
    return cv2.circle(pixels, (x, y), round(125 * (mm2 / np.pi) ** 0.5), colour, -1)


def restain(pixels, strength, new_glass):
    """The same slide with more or less stain, on other glass."""
    light = pixels / np.median(pixels[::4, ::4], axis=(0, 1))
    return (new_glass * light**strength).clip(0, 255).astype(np.uint8)


def tissue_of(pixels, **settings):
    """The tissue of a slide at 0.5 µm/px that has this overview."""
    frame = Frame(16 * pixels.shape[1], 16 * pixels.shape[0], 0.5)
    slide = SimpleNamespace(frame=frame, overview=lambda mpp: pixels)
    return find_tissue(slide, TissueSettings(**settings))


def where(tissue, name):
    return tissue.labels == tissue.classes.index(name)
