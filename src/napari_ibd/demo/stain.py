"""From haematoxylin and eosin densities to colour, by the Beer-Lambert law."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from napari_ibd.core.values import Array, Pixels

GLASS = 246
ABSORBANCE = np.array([[0.72, 0.86, 0.48], [0.15, 0.88, 0.40]])
"""Of red, green and blue, by haematoxylin and by eosin."""
MEAN_DENSITY = np.array([34, 25])
GRAIN_UM = 509
STEPS = 80
"""To one unit of optical density, so that a byte reaches almost to black."""
LIGHT = (GLASS * np.exp(-np.arange(256) / STEPS)).round().astype(np.uint8)


@dataclass(frozen=True)
class Stain:
    """One slide's dyes, and the grain of chromatin and cytoplasm at 1 µm/px."""

    absorbance: Array
    grain: Array

    @classmethod
    def random(cls, rng: Generator, uptake: Array) -> Self:
        """Dyes that bring tissue of mean density `uptake` to a random mean colour.

        Inflamed tissue takes up more dye, which would otherwise give its label away.
        """
        mean = MEAN_DENSITY * rng.uniform(0.78, 1.22) * rng.uniform(0.8, 1.2, 2)
        strength = (mean / uptake)[:, None]
        hue = rng.uniform(-0.06, 0.06, (2, 3))
        noise = rng.standard_normal((GRAIN_UM, GRAIN_UM, 2), np.float32)
        grain = 128 + 62 * cv2.GaussianBlur(noise, (0, 0), 0.9)
        return cls(strength * (ABSORBANCE + hue), grain.clip(0, 255).astype(np.uint8))

    def colour(self, density: Array, mpp: float) -> Pixels:
        rows, columns = (((np.arange(n) + 0.5) * mpp).astype(int) for n in density.shape[:2])
        grain = self.grain.take(columns, 1, mode="wrap").take(rows, 0, mode="wrap")
        grainy = cv2.multiply(density, grain, scale=1 / 128)
        absorbed = cv2.transform(grainy, self.absorbance.T * STEPS / 100)
        return np.asarray(cv2.LUT(absorbed, LIGHT), np.uint8)
