"""Which level of a pyramid napari draws."""

from typing import Any

import numpy as np

from napari_ibd.slides.slide import FINE_ENOUGH


def accept_nearly_fine_levels(layer: Any) -> None:
    """Let the layer draw a level that is up to a tenth coarser than the screen.

    napari would take the next finer one, with four times the pixels, and the usual
    magnifications lie just there: 10x of a scan at 0.253 µm/px is 3.95 pixels to one.
    It has no public setting for this.
    """
    update = layer._update_draw

    def lenient(scale_factor: float, corner_pixels_displayed: Any, shape_threshold: Any) -> None:
        update(scale_factor, corner_pixels_displayed, np.divide(shape_threshold, FINE_ENOUGH))

    layer._update_draw = lenient
