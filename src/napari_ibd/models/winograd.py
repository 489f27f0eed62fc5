"""ResNet18's trunk in ncnn, whose Winograd convolutions need fewer multiplications than torch's.

On a CPU that is where nearly all of the time goes. The answers differ by rounding only.
"""

from typing import Any

import ncnn
import numpy as np
import torch
from torch import Tensor, nn

RELU = 1
FLOAT32 = bytes(4)
"""The tag before a block of weights in full precision."""


class WinogradTrunk(nn.Module):
    """From a trunk whose batch norms are folded. Each call takes one core, and threads share it."""

    def __init__(self, trunk: Any) -> None:
        super().__init__()
        graph = _Graph()
        [blob] = graph.add("Input", [])
        blob = graph.convolve(blob, trunk.conv1, RELU)
        [blob] = graph.add("Pooling", [blob], "0=0 1=3 2=2 3=1 5=1")  # max, 3 x 3, stride 2, padded
        for block in (*trunk.layer1, *trunk.layer2, *trunk.layer3, *trunk.layer4):
            main, shortcut = graph.add("Split", [blob], outputs=2)
            main = graph.convolve(graph.convolve(main, block.conv1, RELU), block.conv2)
            if block.downsample:
                shortcut = graph.convolve(shortcut, block.downsample[0])
            [blob] = graph.add("ReLU", graph.add("BinaryOp", [main, shortcut]))
        self._weights = b"".join(graph.weights)  # ncnn points into these, so they must stay.
        self._net = net = ncnn.Net()
        net.opt.num_threads = 1
        for shortcut in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
            setattr(net.opt, f"use_{shortcut}", False)
        net.load_param_mem(graph.text())
        net.load_model_mem(self._weights)

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.from_numpy(np.stack(list(map(self._run, inputs.contiguous().numpy()))))

    def _run(self, image: Any) -> Any:
        with self._net.create_extractor() as extractor:
            extractor.input(self._net.input_names()[0], ncnn.Mat(image))
            failed, features = extractor.extract(self._net.output_names()[0])
            if failed:
                raise MemoryError(f"ncnn stopped with code {failed}")
            return np.array(features)


class _Graph:
    """ncnn's text format: a line for each layer, with its settings by number."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.weights: list[bytes] = []
        self.blobs = 0

    def add(self, kind: str, inputs: list[str], settings: str = "", outputs: int = 1) -> list[str]:
        made = [f"blob{self.blobs + n}" for n in range(outputs)]
        self.blobs += outputs
        ends = " ".join([str(len(inputs)), str(outputs), *inputs, *made])
        self.lines.append(f"{kind} layer{len(self.lines)} {ends} {settings}")
        return made

    def convolve(self, blob: str, layer: Any, activation: int = 0) -> str:
        self.weights += [FLOAT32, layer.weight.numpy().tobytes(), layer.bias.numpy().tobytes()]
        shape = f"0={layer.out_channels} 1={layer.kernel_size[0]} 3={layer.stride[0]}"
        rest = f"4={layer.padding[0]} 5=1 6={layer.weight.numel()} 9={activation}"
        return self.add("Convolution", [blob], f"{shape} {rest}")[0]

    def text(self) -> str:
        return "\n".join(["7767517", f"{len(self.lines)} {self.blobs}", *self.lines, ""])
