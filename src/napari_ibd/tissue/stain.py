"""From colours to amounts of stain, measured against the slide's own glass."""

import cv2
import numpy as np

from napari_ibd.core.values import Array, Pixels

UNIT = 80
"""The uint8 step count of one unit of density, which is -ln(light / glass)."""

RUIFROK = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
"""Haematoxylin, eosin and DAB. The brown third stain takes up the red of blood."""

USUAL_GLASS = np.array([245.0, 245.0, 245.0])
_SAMPLES_A_SIDE = 128


def glass_colour(pixels: Pixels) -> Array:
    """The commonest bright colour that is not pink or purple; near white if there is none."""
    rows, columns = (max(side // _SAMPLES_A_SIDE, 1) for side in pixels.shape[:2])
    sample = pixels[::rows, ::columns].reshape(-1, 3).astype(np.int16)
    red, green, blue = sample.T
    below_white = np.bincount(green, minlength=256)[:255].cumsum()
    brightest = int(np.searchsorted(below_white, 0.99 * below_white[-1]))
    # Glass may have a pink cast, as pale tissue has, but then little is brighter.
    pinkest = np.where(green > brightest - 6, 30, 10)
    unstained = (red + blue - 2 * green < pinkest) & (green > max(0.7 * brightest, 110))
    if unstained.mean() < 0.01:
        return USUAL_GLASS
    counts = np.bincount(green[unstained], minlength=256).astype(float)
    counts[255] /= 20  # Pure white is often the padding around the scanned area.
    glass: Array = np.median(sample[unstained & (green == counts.argmax())], axis=0)
    return glass.clip(1)


def densities(pixels: Pixels) -> Array:
    """Red, green and blue density as uint8, in steps of 1 / `UNIT`. Glass is 0."""
    light = np.arange(256).clip(1)[:, None] / glass_colour(pixels)
    table = np.rint(-UNIT * np.log(light)).clip(0, 255).astype(np.uint8)
    return cv2.LUT(pixels, table[None])


def nuclear_share(density: Array) -> Array:
    """The share of each pixel that nuclei cover, from 0 to 255.

    A pixel is wider than a nucleus, so it mixes dark nuclei with clear gaps, and their share
    is that of the light which haematoxylin takes away. That never reaches the whole.
    """
    haematoxylin = cv2.transform(density, np.linalg.inv(RUIFROK).T[:1])
    absorbed = -np.expm1(-np.arange(256) / UNIT)
    return cv2.LUT(haematoxylin, np.rint(255 * absorbed).astype(np.uint8))


def tints(patches: Pixels) -> Array:
    """For each patch, its stained pixels' mean density and the shares of red and blue in that."""
    step = max(patches.shape[1] // 16, 1)
    density = -np.log(patches[:, ::step, ::step].clip(1) / np.float32(255))
    depth = density.mean(3, keepdims=True)
    weights = ((depth > 0.2) & (depth < 3)) + np.float32(1e-6)  # Neither glass nor black padding.
    mean = (density * weights).sum((1, 2)) / weights.sum((1, 2)) + 1e-6
    return np.column_stack([mean.mean(1), mean[:, ::2] / mean.sum(1, keepdims=True)])
