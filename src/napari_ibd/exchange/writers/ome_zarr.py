"""Probability and Grad-CAM as OME-Zarr 0.4, the version that most viewers read."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from napari_ibd.core.files import file_name, whole
from napari_ibd.core.geometry import placement
from napari_ibd.core.values import NOT_FOR_DIAGNOSIS
from napari_ibd.exchange.writers.order import Order
from napari_ibd.inference.heatmap import Heatmap

CHUNK = 1024
"""Also the largest side of a top level."""
AXES = [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"]


def write(order: Order) -> Iterator[Path]:
    for entry, result in order.results():
        for finding in result.findings:
            maps = {"probability": result.probability(finding)}
            if result.has_cam(finding):
                maps["grad-cam"] = result.cam(finding)
            about = {"finding": finding, "withheld": result.withheld(finding)}
            for kind, heat in maps.items():
                path = order.out / order.stems[entry] / f"{file_name(finding)}-{kind}.ome.zarr"
                with whole(path) as draft:
                    _write(draft, heat, f"{finding} {kind}", about)
                yield path


def _write(path: Path, heat: Heatmap, name: str, about: dict[str, str]) -> None:
    levels = [heat]
    while levels[-1].pixels % 2 == 0 and max(levels[-1].shape) > CHUNK:
        levels.append(heat.at(levels[-1].pixels // 2))
    datasets = [_dataset(number, level) for number, level in enumerate(levels)]
    attributes: dict[str, Any] = {
        "multiscales": [{"version": "0.4", "name": name, "axes": AXES, "datasets": datasets}],
        "napari-ibd": about | {"use": NOT_FOR_DIAGNOSIS},
    }
    group = zarr.create_group(path, zarr_format=2, attributes=attributes)
    for number, level in enumerate(levels):
        array = group.create_array(
            str(number),
            shape=level.shape,
            dtype=level.dtype,
            chunks=(CHUNK, CHUNK),
            fill_value=np.nan,
            chunk_key_encoding={"name": "v2", "separator": "/"},
        )
        for top, left in product(*(range(0, side, CHUNK) for side in level.shape)):
            block = np.s_[top : top + CHUNK, left : left + CHUNK]
            array[block] = level[block]


def _dataset(number: int, level: Heatmap) -> dict[str, Any]:
    scale, shift = placement(level.mpp, level.grid.frame.mpp)
    steps = [
        {"type": "scale", "scale": [scale, scale]},
        {"type": "translation", "translation": [shift, shift]},
    ]
    return {"path": str(number), "coordinateTransformations": steps}
