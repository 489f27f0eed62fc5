"""Clean tissue to put artifacts on, with more of what must never be taken for one."""

import cv2
import numpy as np
from scene import SIDE, Scene, between, blob, clouds, curve, either, soften, somewhere

from napari_ibd.tissue.tissue import BLUR, GLASS, TISSUE

STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
NUCLEI, BLOOD, MUCIN = (0.75, 1, 0.42), (0.17, 1, 0.8), (0.95, 1, 0.45)


def cut(rng, source, zoom):
    """A turned piece of a real image, mostly one with something on it."""
    centre = complex(*rng.uniform(0, source.tissue.shape[::-1]))
    if rng.random() < 0.9:
        centre = somewhere(rng, source.density[..., 1] > 0.2) + complex(*rng.normal(0, 40, 2))
    degrees = 90 * rng.integers(4) + rng.uniform(-45, 45) * (rng.random() < 0.3)
    turn = cv2.getRotationMatrix2D((centre.real, centre.imag), degrees, zoom)
    turn[:, 2] += SIDE / 2 - centre.real, SIDE / 2 - centre.imag

    def warp(raster, way, beyond=0):
        return cv2.warpAffine(raster, turn, (SIDE, SIDE), flags=way, borderValue=beyond)

    allowed = warp(source.allowed, cv2.INTER_NEAREST, int(either(GLASS)))
    if zoom > 1.25:
        allowed[allowed & either(TISSUE) > 0] |= either(BLUR)
    density = warp(source.density, cv2.INTER_NEAREST if zoom < 1 else cv2.INTER_CUBIC)
    return Scene(density.clip(0), allowed, warp(source.tissue, cv2.INTER_NEAREST))


def restain(rng, scene):
    """Another lab's stains and scanner. Grey stays about grey."""
    haematoxylin, eosin = np.exp(rng.normal(0, 0.22, 2))
    mix = STAINS.T @ np.diag([haematoxylin, eosin, 1]) @ np.linalg.inv(STAINS.T)
    mix /= mix.sum(axis=1, keepdims=True) * np.exp(rng.normal(0, 0.05, (3, 1)))
    saturation = between(rng, 0.8, 1.4)
    mix = (saturation * np.eye(3) + (1 - saturation) / 3) @ mix
    faint = (scene.allowed > 3).mean() < 0.05 and rng.random() < 0.2
    strength = between(rng, 0.3, 0.7) if faint else between(rng, 0.7, 1.9)
    scene.density = cv2.transform(scene.density, strength * mix).clip(0)


def lesion(rng, scene):
    """A lymphoid aggregate, a bleed or a pool of mucin, in the tissue or at its surface."""
    colour, depth = [
        (NUCLEI, rng.uniform(0.9, 2.4)),
        (BLOOD, rng.uniform(0.7, 2.2)),
        (MUCIN, rng.uniform(0.13, 0.45)),
    ][rng.integers(3)]
    on_tissue = scene.allowed == either(TISSUE)
    where = blob(rng, somewhere(rng, on_tissue), between(rng, 10, 75), 0.45)
    where &= (scene.allowed < 4) if rng.random() < 0.3 else on_tissue
    grain = rng.uniform(0.03, 0.2) * clouds(rng, 1.5) + rng.uniform(0, 0.15) * clouds(rng, 6)
    share = soften(where, between(rng, 0.5, 6)) * where * float(rng.uniform(0.7, 1))
    scene.density *= 1 - share[..., None]
    scene.darken(share * depth * (1 + np.float32(grain)).clip(0), colour * rng.normal(1, 0.07, 3))
    scene.allowed[where], scene.tissue[where] = either(TISSUE), 255


def phantom(rng):
    """Shapes in the colours of H&E, plain or mottled, as people draw them to try a tool out."""
    scene = Scene.clean(np.zeros((SIDE, SIDE, 3), np.float32), np.zeros((SIDE, SIDE), bool))
    mottle = rng.uniform(0, 0.2) * (rng.random() < 0.6) * clouds(rng, between(rng, 1, 6))
    for _ in range(rng.integers(1, 4)):
        depth = between(rng, 0.13, 1) if rng.random() < 0.8 else rng.uniform(1, 2)
        where = _shape(rng, between(rng, 18, 190), strips=depth < 0.9)
        _fill(rng, scene, where, depth * (1 + mottle), _stain(rng))
    for _ in range(rng.integers(3)):
        colour, depth = [(_stain(rng), 2.2), (BLOOD, 3), (NUCLEI, 2.4), (MUCIN, 0.3)][
            rng.integers(4)
        ]
        where = _shape(rng, between(rng, 8, 85), somewhere(rng, scene.tissue > 0))
        if colour is BLOOD:
            where &= scene.tissue > 0
            colour = (rng.uniform(0.1, 0.45), 1, 0.8)
        _fill(rng, scene, where, depth * rng.uniform(0.45, 1) * (1 + mottle), colour)
    return scene


def _stain(rng):
    red = rng.uniform(0.05, 0.92)
    return red, 1, rng.uniform(0.2, 0.58 - 0.1 * red)


def _shape(rng, radius, centre=None, strips=False):
    centre = somewhere(rng) if centre is None else centre
    if strips and rng.random() < 0.2:
        return curve(rng, centre, rng.uniform(25, 70), rng.uniform(100, 300), 1)
    if rng.random() < 0.7:
        return blob(rng, centre, radius, rng.choice([0, 0.4]))
    y, x = np.ogrid[:SIDE, :SIDE]
    return (abs(x - centre.real) < radius) & (abs(y - centre.imag) < radius * rng.uniform(0.6, 1.4))


def _fill(rng, scene, where, depth, colour):
    scene.density[where] = 0
    scene.darken(where * np.float32(depth).clip(0), colour * rng.normal(1, 0.03, 3))
    scene.allowed[where], scene.tissue[where] = either(TISSUE), 255
