"""Simulated artifacts. Each takes light away, so its density adds to the tissue's."""

import cv2
import numpy as np
from scene import SIDE, across, between, blob, clouds, curve, either, grow, soften, somewhere

from napari_ibd.tissue.tissue import BLUR, BUBBLE, DUST, EDGE, FOLD, GLASS, PEN

INKS = {
    "black": (0.9, 1, 0.9),
    "violet black": (0.85, 1, 0.75),
    "blue": (1, 0.6, 0.12),
    "dark blue": (1, 0.85, 0.25),
    "green": (1, 0.3, 0.6),
    "teal": (1, 0.35, 0.35),
    "orange": (0.03, 0.4, 1),
    "brown": (0.4, 0.75, 1),
    "red": (0.06, 1, 0.9),
    "crimson": (0.1, 1, 0.65),
    "purple": (0.45, 1, 0.15),
    "magenta": (0.1, 1, 0.25),
}
LIKE_STAIN = ("red", "crimson", "purple", "magenta")
"""These are told from tissue by their shape too, so they are long strokes, or dots on glass."""


def pen(rng, scene):
    name = rng.choice([*INKS, "black", "red", "purple"])
    like_stain, point = name in LIKE_STAIN, somewhere(rng, _often(rng, scene.tissue > 0))
    if rng.random() < 0.2 and name not in ("purple", "magenta"):
        point = somewhere(rng, ~grow(scene.tissue > 0, 40)) if like_stain else point
        where = blob(rng, point, between(rng, 14, 90))
    else:
        length = rng.uniform(350 if like_stain else 100, 900)
        where = curve(rng, point, between(rng, 9, 130), length, 1.5)
    depth = between(rng, 1.1 if like_stain else 0.5, 3.6)
    amount = soften(where, between(rng, 0.3, 12))
    uneven = rng.uniform(0, 0.25) * clouds(rng, 40) + rng.uniform(0, 0.15) * clouds(rng, 7, 8)
    ink = amount * depth * np.exp(np.float32(uneven) * (rng.random() < 0.8))
    if rng.random() < 0.15:  # Paint hides what is beneath it.
        scene.density *= 1 - amount[..., None]
    scene.darken(ink, INKS[name] * rng.normal(1, 0.08, 3))
    scene.allowed[ink > 0.03] |= either(PEN)
    scene.mark((amount > 0.25) & (ink > 0.2), PEN)


def bubble(rng, scene, cut_outs):
    point, radius = somewhere(rng, _often(rng, scene.tissue > 0)), between(rng, 10, 130)
    if rng.random() < 0.25:
        quarter = cut_outs[rng.integers(len(cut_outs))]
        whole = np.pad(quarter[:600, :800], ((600, 0), (800, 0), (0, 0)), "symmetric")
        density = _paste(rng, whole, point, 2.5 * radius)
        scene.density += density
        return scene.mark(density[..., 1] > 0.03, BUBBLE)
    inside = blob(rng, point, radius, rng.uniform(0, 0.5))
    depth = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 3)
    rim = np.exp(-((depth / between(rng, 1.3, 7)) ** 2)) * between(rng, 0.5, 3)
    scene.darken(soften(inside * (rim + between(rng, 0.03, 0.35)), rng.uniform(0, 1)), _grey(rng))
    return scene.mark(inside, BUBBLE)


def coverslip_edge(rng, scene):
    """Dark lines and a shadow along the edge, and often a dull film beyond it."""
    distance = across(rng, somewhere(rng, _often(rng, scene.tissue > 0)), rng.choice([0.02, 0.3]))
    distance += float(rng.uniform(0, 1.5)) * clouds(rng, between(rng, 10, 120))
    width, places = between(rng, 2, 70), np.arange(-500.0, 500)
    profile = ((places > 0) & (places < width)) * rng.uniform(0, 0.5)
    for place in [0, width, *rng.uniform(0, width, rng.integers(3))]:
        profile += between(rng, 0.25, 2.5) * np.exp(-(((places - place) / between(rng, 1, 9)) ** 2))
    profile += (places > width) * between(rng, 0.1, 4) * (rng.random() < 0.4)
    profile += rng.uniform(0, 0.3) * np.exp(-abs(places) / between(rng, 5, 40))
    shade = np.float32(profile)[(distance + 500).astype(int).clip(0, 999)]
    scene.darken(shade * np.exp(float(rng.uniform(0, 0.3)) * clouds(rng, 12, 4)), _grey(rng, 0.09))
    scene.allowed[shade > 0.06] |= either(EDGE)
    # Glue and refraction spoil the picture for about 60 µm on either side.
    scene.mark((abs(distance - width / 2) < width / 2 + 8) | (shade > 0.25), EDGE, doubt=6)


def dust(rng, scene, cut_outs):
    """A fibre, a flake, or the shadow of a grain that lies on the coverslip."""
    point, way = somewhere(rng, _often(rng, scene.tissue > 0)), rng.integers(4)
    if way == 0:
        cut_out = cut_outs[rng.integers(len(cut_outs))]
        shade = _paste(rng, cut_out, point, between(rng, 15, 120))[..., 1]
    elif way == 1:
        shade = soften(curve(rng, point, between(rng, 1, 7), rng.uniform(30, 250), 2.5), 1)
    else:
        shade = soften(blob(rng, point, between(rng, 2, 32), 0.6), between(rng, 0.3, 6))
        shade *= np.exp(float(rng.uniform(0, 0.6)) * clouds(rng, 3) * (way == 2))
    shade = shade * between(rng, 0.2, 2)
    scene.darken(shade, _grey(rng, 0.09))
    scene.allowed[grow(shade > 0.04, 3)] |= either(DUST)
    scene.mark(shade > np.where(scene.tissue > 0, 0.5, 0.1), DUST)


def fold(rng, scene):
    """A band in which the section lies two or three layers deep."""
    on_tissue = scene.tissue == 255
    point = somewhere(rng, on_tissue)
    band = curve(rng, point, between(rng, 7, 30), rng.uniform(120, 400), 0.4)
    band = (soften(band, 3) + 0.12 * clouds(rng, 25) > 0.5) & grow(band, 3) & on_tissue
    layers = sum(np.roll(scene.density, rng.integers(-4, 5, 2), (0, 1)) for _ in range(2))
    scene.density += layers * (soften(band, 0.6) * float(rng.uniform(0.6, 1.3)))[..., None]
    scene.mark(band, FOLD)


def blur(rng, scene):
    """Out of focus in a stripe of the scan, in a patch, or everywhere."""
    point = somewhere(rng, scene.tissue > 0)
    where = [
        abs(across(rng, point, 0)) < rng.uniform(40, 150),
        blob(rng, point, rng.uniform(45, 130)),
        np.ones((SIDE, SIDE), bool),
    ][rng.integers(3)]
    light = cv2.GaussianBlur(cv2.exp(-scene.density), None, between(rng, 1.1, 6))
    share = soften(where, between(rng, 0.3, 8))[..., None]
    scene.density += share * (-cv2.log(light + 1e-4) - scene.density)
    spread = where & (scene.tissue == 0) & (scene.density[..., 1] > 0.03)
    scene.allowed[spread] |= either(BLUR)
    scene.mark(where & (scene.tissue == 255) & (scene.allowed < 4), BLUR, doubt=8)


def shading(rng, scene):
    """Uneven light, or a scanner's padding beside darker glass. That is background, and no loss."""
    distance = across(rng, somewhere(rng), 0)
    ramp = (distance / between(rng, 1, 300)).clip(0, 1) + 0.05 * clouds(rng, 60, 6)
    scene.darken(ramp.clip(0) * between(rng, 0.02, 0.2), _grey(rng, 0.12))
    scene.allowed[(abs(distance) < 8) & (scene.allowed == either(GLASS))] |= either(EDGE)


def _often(rng, mask):
    return mask if rng.random() < 0.65 else None


def _grey(rng, tint=0.04):
    """Or a little brown or blue."""
    warmth = rng.normal(0.3 * tint, tint)
    return np.array([1 - warmth, 1, 1 + 1.5 * warmth]) * rng.normal(1, 0.02, 3)


def _paste(rng, density, point, size):
    small = cv2.resize(density, None, None, *[size / len(density)] * 2, cv2.INTER_AREA)
    middle = np.array(small.shape[1::-1]) / 2
    turn = cv2.getRotationMatrix2D(middle, rng.uniform(0, 360), 1)
    turn[:, 2] += (point.real, point.imag) - middle
    return cv2.warpAffine(small, turn, (SIDE, SIDE))
