"""A piece of a slide at 8 µm/px, with what is known about each of its pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_ibd.tissue.blocks import SIDE as BLOCK
from napari_ibd.tissue.blocks import to_blocks
from napari_ibd.tissue.stain import UNIT
from napari_ibd.tissue.tissue import CLASSES, GLASS, TISSUE
from napari_ibd.tissue.unet import describe_blocks

SIDE = 320
Y, X = np.mgrid[:SIDE, :SIDE].astype(np.float32)
ANYTHING = 2 ** len(CLASSES) - 1
UNKNOWN = 127


def either(*kinds):
    return np.uint8(sum(1 << kind for kind in kinds))


@dataclass
class Scene:
    density: np.ndarray
    """float32: -ln(light / glass) of red, green and blue."""
    allowed: np.ndarray
    """A bit for each class that would be a right answer."""
    tissue: np.ndarray
    """255 on tissue, covered or not, 0 off it, and UNKNOWN under real ink."""

    @classmethod
    def clean(cls, density, tissue):
        allowed = np.where(tissue, either(TISSUE), either(GLASS))
        return cls(density, allowed, tissue * np.uint8(255))

    def darken(self, amount, colour=(1, 1, 1)):
        self.density += cv2.merge([np.float32(amount * float(part)) for part in colour])

    def mark(self, where, *kinds, doubt=4):
        """Only these kinds are right there, and they are right too up to `doubt` pixels away."""
        self.allowed[grow(where, doubt)] |= either(*kinds)
        self.allowed[where] = either(*kinds)

    def example(self, rng):
        """The input, the classes allowed and the share of tissue, for each block."""
        middle = slice(BLOCK // 2, None, BLOCK)
        allowed, share = self.allowed[middle, middle].copy(), to_blocks(self.tissue)
        # The mask, not the network, draws the border between glass and tissue.
        allowed[(share > 24) & (allowed == either(GLASS))] = either(TISSUE)
        allowed[grow(share > 0, 1) & (allowed == either(GLASS))] |= either(TISSUE)
        return describe_blocks(scan(self.density, rng)).astype(np.float16), allowed, share


def scan(density, rng):
    """As a scanner gives it: with stray light, a tint, noise and colours less sharp than shades."""
    stray = rng.uniform(0.01, 0.14) * rng.uniform(0.8, 1.2, 3)
    light = cv2.transform(cv2.exp(-density), np.c_[np.diag(1 - stray), stray])
    light = cv2.GaussianBlur(light, (3, 3), rng.uniform(0.1, 0.6))
    noise = rng.standard_normal((SIDE, SIDE), np.float32) * np.float32(0.012 * rng.random() ** 2)
    light = cv2.max(light + cv2.merge([noise] * 3), 0.004)
    tint = np.c_[-np.eye(3), rng.normal(0, 0.008, 3)]
    return np.rint(UNIT * cv2.transform(cv2.log(light), tint)).clip(0, 255).astype(np.uint8)


def grow(mask, pixels):
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)).view(bool)


def soften(mask, sigma):
    return cv2.stackBlur(mask.astype(np.float32), (2 * round(2 * sigma) + 1,) * 2)


def between(rng, low, high):
    """Evenly on a log scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def clouds(rng, size, stretch=1):
    """Smooth noise with a deviation near 1, whose features are about `size` pixels wide."""
    cells = [max(round(SIDE / size / n), 2) for n in rng.permutation([1, stretch])]
    noise = rng.standard_normal(cells, np.float32)
    return cv2.resize(noise, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def somewhere(rng, mask=None):
    """A point as x + iy: on the mask, if it has any."""
    if mask is None or not len(points := np.argwhere(mask[::8, ::8])):
        return complex(*rng.uniform(0, SIDE, 2))
    return 8 * complex(*rng.choice(points)[::-1])


def blob(rng, centre, radius, ragged=0.25):
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    waves = [rng.normal(0, ragged / n) * np.cos(n * angles + rng.uniform(0, 7)) for n in (2, 3, 5)]
    ring = centre + radius * np.exp(sum(waves) + 1j * angles)
    return cv2.fillPoly(np.zeros((SIDE, SIDE), np.uint8), [_points(ring)], 1).view(bool)


def curve(rng, through, width, length, bend):
    """A stroke through a point. `bend` is about the radians that it turns by in all."""
    turns = rng.normal(0, bend / 24, 24) + rng.normal(0, bend / 24)
    turns[rng.integers(24)] += rng.normal(0, bend) * (rng.random() < 0.3)
    path = np.cumsum(length / 24 * np.exp(1j * (rng.uniform(0, 7) + turns.cumsum())))
    points = [_points(path - path[rng.integers(6, 18)] + through)]
    blank = np.zeros((SIDE, SIDE), np.uint8)
    return cv2.polylines(blank, points, False, 1, max(round(width), 1)).view(bool)


def across(rng, point, skew):
    """The signed distance from a line through a point, about `skew` radians off an axis."""
    angle = rng.integers(4) * np.pi / 2 + rng.normal(0, skew)
    return (X - point.real) * float(np.cos(angle)) + (Y - point.imag) * float(np.sin(angle))


def _points(path):
    return np.c_[path.real, path.imag].round().astype(np.int32)
