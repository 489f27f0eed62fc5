"""The artifact CNN: a small U-Net on the overview's blocks. `scripts/artifact_cnn` trains it."""

from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
from safetensors.numpy import load_file

from napari_ibd.core.graph import RELU, Graph, Runner
from napari_ibd.core.values import Array
from napari_ibd.tissue.blocks import SIDE, halve, to_blocks
from napari_ibd.tissue.stain import UNIT

WEIGHTS = Path(__file__).with_name("unet.safetensors")
STRIDE = 8
"""The sides of the network's input are multiples of this many blocks."""
_TILE, _MARGIN = 1536, 256
"""In pixels. A large overview goes through in tiles, which bounds the memory."""


class Steps[T](Protocol):
    """What the network is made of, in torch for training and in ncnn for use."""

    def convolve(self, name: str, x: T, width: int, side: int, stride: int = 1) -> T:
        """A convolution, and a ReLU unless it is named `out`."""

    def fork(self, x: T) -> list[T]: ...

    def join(self, coarse: T, fine: T) -> T:
        """Their sum, at the finer scale."""


def unet[T](steps: Steps[T], x: T, outputs: int) -> T:
    """Most of the work is at the coarse scales, where it is cheap. It sees about 3 mm across."""
    x, fine = steps.fork(steps.convolve("fine", steps.convolve("colour", x, 16, 1), 16, 1))
    x, half = steps.fork(steps.convolve("half0", x, 32, 3, 2))
    x = steps.convolve("quarter1", steps.convolve("quarter0", x, 32, 3, 2), 32, 3)
    x, quarter = steps.fork(x)
    x = steps.convolve("eighth0", x, 32, 3, 2)
    for name in ("eighth1", "eighth2", "eighth3"):
        x = steps.convolve(name, x, 32, 3)
    x = steps.convolve("up_quarter", steps.join(x, quarter), 32, 3)
    x = steps.convolve("up_half", steps.join(x, half), 16, 1)
    x = steps.convolve("up_fine", steps.join(x, fine), 16, 1)
    return steps.convolve("out", x, outputs, 1)


def describe_blocks(density: Array) -> Array:
    """The network's input, channels first: each block's density, its hue and its fine detail."""
    halved = halve(density)
    red, green, blue = cv2.split(halve(halved).astype(np.float32) / UNIT)
    total = red + green + blue + 0.1
    details = (
        to_blocks(_detail(cv2.extractChannel(density, 1))),
        halve(_detail(cv2.extractChannel(halved, 1))),
    )
    hue = 4 * (red - green) / total, 4 * (blue - green) / total
    sharpness = (np.log((detail + np.float32(1)) / (UNIT / 4 * total)) / 2 for detail in details)
    return np.stack([*np.sqrt([red, green, blue]), total / 3, *hue, *sharpness])


def _detail(green: Array) -> Array:
    return cv2.convertScaleAbs(cv2.Laplacian(green, cv2.CV_16S))


def predict(density: Array) -> tuple[Array, Array]:
    """For each block: the chance of each class, and whether tissue lies beneath an artifact."""
    rows, columns = (range(0, side, _TILE) for side in density.shape[:2])
    network = _trained()
    logits = np.block([[_logits(network, density, top, left) for left in columns] for top in rows])
    odds = np.exp(logits[:-1] - logits[:-1].max(axis=0))
    return odds / odds.sum(axis=0), logits[-1] > 0


def _logits(network: Runner, density: Array, top: int, left: int) -> Array:
    """Of one tile, seen with its surroundings."""
    above, before = min(top, _MARGIN), min(left, _MARGIN)
    window = density[top - above : top + _TILE + _MARGIN, left - before : left + _TILE + _MARGIN]
    below, beside = (-side % (SIDE * STRIDE) for side in window.shape[:2])
    padded = cv2.copyMakeBorder(window, 0, below, 0, beside, cv2.BORDER_REFLECT)
    rows, columns = (-(-side // SIDE) for side in density[top:, left:][:_TILE, :_TILE].shape[:2])
    logits = network(describe_blocks(padded))
    return logits[:, above // SIDE :, before // SIDE :][:, :rows, :columns]


def _trained() -> Runner:
    """From `describe_blocks` to a logit for each class, and a last one for tissue beneath.

    It is made anew each time, as ncnn holds on to its working memory.
    """
    steps = _Ncnn(load_file(WEIGHTS))
    unet(steps, steps.graph.input, len(steps.weights["out.bias"]))
    return Runner(steps.graph)


class _Ncnn:
    def __init__(self, weights: dict[str, Array]) -> None:
        self.graph, self.weights = Graph(), weights

    def convolve(self, name: str, x: str, width: int, side: int, stride: int = 1) -> str:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.graph.convolve(x, weight, bias, stride, RELU * (name != "out"))

    def fork(self, x: str) -> list[str]:
        return self.graph.add("Split", [x], outputs=2)

    def join(self, coarse: str, fine: str) -> str:
        doubled = self.graph.add("Interp", [coarse], "0=2 1=2.0 2=2.0")  # bilinear
        return self.graph.add("BinaryOp", [*doubled, fine])[0]
