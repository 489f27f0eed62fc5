"""Making a stain look like the reference: Reinhard, Macenko and Vahadane.

Each is estimated once, from a sample of clean tissue, and is then a map from pixel to pixel.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, get_args

import cv2
import numpy as np

from napari_ibd.core.errors import IbdError
from napari_ibd.core.values import Array, Pixels
from napari_ibd.tissue.stain import RUIFROK, USUAL_GLASS, glass_colour
from napari_ibd.tissue.stain_vectors import macenko, vahadane

type Method = Literal["reinhard", "macenko", "vahadane"]
type Recolouring = Callable[[Pixels], Pixels]

METHODS: tuple[Method, ...] = get_args(Method.__value__)
# The reference was measured on the ischemic colitis slide of the Pathology Atlas (MIT licence).
# A model records only its method, so these can never change.
REFERENCE_LAB = np.array([[58.3, 26.2, -17.7], [15.9, 7.3, 5.4]])
"""Mean and standard deviation."""
REFERENCE_STAINS = {
    "macenko": np.array([[1.252, 1.574, 0.942], [0.071, 0.750, 0.258]]),
    "vahadane": np.array([[1.318, 1.924, 1.060], [0.387, 1.097, 0.490]]),
}
"""The densities of strong haematoxylin and strong eosin, as each method sees the reference."""
FEWEST_PIXELS, MOST_PIXELS = 64, 20_000
MOST_GAIN = 4
"""Tissue with little of one stain is not made to have it."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Pixels of H&E alone, a row each, and the glass that they lie on."""

    pixels: Array
    glass: Array

    @classmethod
    def of(cls, pixels: Pixels, glass: Array | None = None) -> Sample:
        """Both stains take most from green, which tells them from ink, blood and black padding."""
        glass = glass_colour(pixels) if glass is None else glass
        rows = pixels.reshape(-1, 3)[:: pixels.size // (3 * MOST_PIXELS) + 1]
        red, green, blue = _density(rows, glass).T
        return cls(rows[(green > 0.2) & (green > 0.9 * red) & (green > 1.15 * blue)], glass)


def normalize_stain(pixels: Pixels, method: str = "macenko") -> Pixels:
    """uint8 RGB in and out. An image with no tissue comes back as it is."""
    return normaliser(Sample.of(_checked(pixels)), method)(pixels)


def separate_stains(pixels: Pixels) -> Array:
    """Ruifrok's amounts of haematoxylin, eosin and a brown remainder, along the last axis."""
    density = _density(_checked(pixels), glass_colour(pixels))
    return np.asarray(density @ np.linalg.inv(RUIFROK).astype("f4"))


def normaliser(sample: Sample, method: str) -> Recolouring:
    if method not in METHODS:
        raise IbdError(f"There is no stain method {method!r}. Choose from {', '.join(METHODS)}.")
    if len(sample.pixels) < FEWEST_PIXELS:
        return np.copy
    if method == "reinhard":
        lab = _lab(sample.pixels[None])[0].astype(float)
        gain = np.minimum(REFERENCE_LAB[1] / (lab.std(0) + 1e-6), MOST_GAIN)
        affine = np.column_stack([np.diag(gain), REFERENCE_LAB[0] - gain * lab.mean(0)])
        return partial(_shifted, affine, sample.glass)
    reference = REFERENCE_STAINS[method]
    vectors, strengths = stains_of(sample, method)
    strengths = np.maximum(strengths, np.linalg.norm(reference, axis=1) / MOST_GAIN)
    return partial(remixed, np.linalg.pinv(vectors) / strengths @ reference, sample.glass)


def stains_of(sample: Sample, method: str) -> tuple[Array, Array]:
    """The unit vectors of haematoxylin and eosin, and the 99th percentile of each one's amount."""
    density = _density(sample.pixels, sample.glass)
    vectors = {"macenko": macenko, "vahadane": vahadane}[method](density)
    return vectors, np.quantile(density @ np.linalg.pinv(vectors), 0.99, axis=0)


def one_stain(number: int, glass: Array) -> Recolouring:
    """Shows haematoxylin (0) or eosin (1) alone."""
    return partial(remixed, np.outer(np.linalg.inv(RUIFROK)[:, number], RUIFROK[number]), glass)


def _density(pixels: Array, glass: Array) -> Array:
    return np.asarray(np.log(glass.astype("f4") / pixels.clip(1)))


def remixed(mix: Array, glass: Array, pixels: Pixels) -> Pixels:
    """Each pixel's densities, as a row, times `mix`."""
    table = _density(np.arange(256, dtype=np.uint8)[None, :, None], glass)
    affine = np.column_stack([-mix.T, np.log(USUAL_GLASS)])
    return _as_pixels(cv2.exp(cv2.transform(cv2.LUT(pixels, table), affine)), pixels)


def _shifted(affine: Array, glass: Array, pixels: Pixels) -> Pixels:
    """Glass would take on a colour, so the shift fades out toward it."""
    moved = 255 * cv2.cvtColor(cv2.transform(_lab(pixels), affine), cv2.COLOR_Lab2RGB)
    share = ((np.float32(glass[1]) - pixels[..., 1] - 5) / 40).clip(0, 1)
    return _as_pixels(cv2.blendLinear(moved, pixels.astype("f4"), share, 1 - share), pixels)


def _lab(pixels: Array) -> Array:
    return cv2.cvtColor(pixels / np.float32(255), cv2.COLOR_RGB2Lab)


def _as_pixels(values: Array, before: Pixels) -> Pixels:
    """Black padding stays black."""
    after: Any = cv2.convertScaleAbs(values.clip(0, 255))
    after[cv2.inRange(before, (0, 0, 0), (0, 0, 0)) > 0] = 0
    return np.asarray(after)


def _checked(pixels: Pixels) -> Pixels:
    kind = getattr(pixels, "dtype", type(pixels).__name__)
    if kind != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
        raise IbdError(
            f"These pixels are {kind} of shape {np.shape(pixels)}. "
            "Give a uint8 array of height, width and RGB."
        )
    return pixels
