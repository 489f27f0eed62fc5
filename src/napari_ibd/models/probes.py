"""Trying a network on made-up images."""

from typing import Any

import cv2
import numpy as np
from torch import nn

from napari_ibd.core.values import Pixels
from napari_ibd.models.config import Feed
from napari_ibd.models.network import Device


def probe_images(size: int) -> Pixels:
    """From flat colour to pure noise, as any one kind of image may saturate a model."""
    rng = np.random.default_rng(0)
    sides = np.geomspace(1, size, 8).round().astype(int)
    coarse = (rng.integers(0, 256, (side, side, 3), np.uint8) for side in sides)
    return np.stack([cv2.resize(image, (size, size)) for image in coarse])


def cam_cells(network: Any, feed: Feed) -> dict[str, float]:
    """Where Grad-CAM's cells lie, from a trial that also shows that there is any."""
    noise = np.random.default_rng(0).integers(256, size=(1, feed.size, feed.size, 3), dtype="u1")
    cam = network.runner(feed, Device("cpu", "CPU"))(noise, True).cam
    if not cam.any():
        raise ValueError("no gradient reaches its image tokens, so it has no Grad-CAM")
    stem = next((layer for layer in network.modules() if isinstance(layer, nn.Conv2d)), None)
    step = feed.size / cam.shape[-1]
    # A padded stem centres its first cell on the first pixel; others tile the image.
    return {"cam_step": step, "cam_origin": 0.5 if stem and any(stem.padding) else step / 2}
