"""ResNet18's trunk in ncnn, whose Winograd convolutions need fewer multiplications than torch's.

On a CPU that is where nearly all of the time goes. The answers differ by rounding only.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from napari_ibd.core.graph import RELU, Graph, Runner


class WinogradTrunk(nn.Module):
    """From a trunk whose batch norms are folded. Each call takes one core, and threads share it."""

    def __init__(self, trunk: Any) -> None:
        super().__init__()
        graph = Graph()

        def convolve(blob: str, layer: Any, activation: int = 0) -> str:
            weight, bias = layer.weight.numpy(), layer.bias.numpy()
            return graph.convolve(blob, weight, bias, layer.stride[0], activation)

        blob = convolve(graph.input, trunk.conv1, RELU)
        [blob] = graph.add("Pooling", [blob], "0=0 1=3 2=2 3=1 5=1")  # max, 3 x 3, stride 2, padded
        for block in (*trunk.layer1, *trunk.layer2, *trunk.layer3, *trunk.layer4):
            main, shortcut = graph.add("Split", [blob], outputs=2)
            main = convolve(convolve(main, block.conv1, RELU), block.conv2)
            if block.downsample:
                shortcut = convolve(shortcut, block.downsample[0])
            [blob] = graph.add("ReLU", graph.add("BinaryOp", [main, shortcut]))
        self._run = Runner(graph)

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.from_numpy(np.stack(list(map(self._run, inputs.contiguous().numpy()))))
