"""ResNet18's trunk in ncnn, whose Winograd convolutions need fewer multiplications than torch's.

On a CPU that is where nearly all of the time goes. The answers differ by rounding only.
"""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from napari_ibd.core.graph import RELU, Graph, Runner
from napari_ibd.core.values import Array

LARGEST_BYTE = 127


class WinogradTrunk(nn.Module):
    """A trunk as it is now. Each call takes one core, and threads share it.

    With a `sample` of inputs it convolves in int8, over the ranges that the sample reaches.
    """

    def __init__(self, trunk: Any, sample: Tensor | None = None) -> None:
        super().__init__()
        seen = {}
        if sample is not None:
            seen = _inputs_of(trunk := deepcopy(trunk).eval(), sample)
        graph = Graph()

        def convolve(blob: str, layer: Any, norm: Any, activation: int = 0) -> str:
            # A layer at a time, as a folded copy of the whole would stay in memory.
            statistics = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
            folded = fuse_conv_bn_weights(layer.weight, None, *statistics)
            weight, bias = (part.numpy(force=True) for part in folded)
            if layer not in seen:
                return graph.convolve(blob, weight, bias, layer.stride[0], activation)
            largest, mean = seen[layer]
            steps = np.abs(weight).max((1, 2, 3), keepdims=True).clip(1e-6) / LARGEST_BYTE
            rounded = np.rint(weight / steps) * steps
            # Rounding shifts each channel's mean, which the bias can put right.
            bias = bias - (rounded - weight).sum((2, 3)) @ mean
            blob = graph.convolve(blob, rounded, bias, layer.stride[0], activation)
            graph.round_last(steps, largest / LARGEST_BYTE)
            return blob

        blob = convolve(graph.input, trunk.conv1, trunk.bn1, RELU)
        [blob] = graph.add("Pooling", [blob], "0=0 1=3 2=2 3=1 5=1")  # max, 3 x 3, stride 2, padded
        for block in (*trunk.layer1, *trunk.layer2, *trunk.layer3, *trunk.layer4):
            main, shortcut = graph.add("Split", [blob], outputs=2)
            main = convolve(convolve(main, block.conv1, block.bn1, RELU), block.conv2, block.bn2)
            if block.downsample:
                shortcut = convolve(shortcut, *block.downsample)
            [blob] = graph.add("ReLU", graph.add("BinaryOp", [main, shortcut]))
        self._run = Runner(graph)

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.from_numpy(np.stack(list(map(self._run, inputs.contiguous().numpy()))))


@torch.no_grad()
def _inputs_of(trunk: Any, sample: Tensor) -> dict[nn.Module, tuple[float, Array]]:
    """For each convolution but the first, its largest input and each channel's mean."""
    seen = {}

    def note(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        seen[layer] = max(inputs[0].amax().item(), 1e-3), inputs[0].mean((0, 2, 3)).numpy()

    for layer in trunk.modules():
        if isinstance(layer, nn.Conv2d) and layer is not trunk.conv1:
            layer.register_forward_pre_hook(note)
    trunk(sample)
    return seen
