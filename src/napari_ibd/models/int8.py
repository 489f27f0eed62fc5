"""ResNet18's trunk in 8-bit integers, which ONNX Runtime runs on the CPU."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import InferenceSession, SessionOptions
from torch import Tensor, nn

LARGEST_WEIGHT = 63
"""Seven bits, since processors without VNNI add two products in 16, which eight would overflow."""


class Int8Trunk(nn.Module):
    """From a trunk whose batch norms are folded. Its ranges are those that `sample` reaches."""

    def __init__(self, trunk: Any, sample: Tensor) -> None:
        super().__init__()
        graph = _Graph()
        coded = graph.code("QuantizeLinear", ["input"], sample)
        coded = graph.convolve(coded, trunk.conv1, relu=True)
        pooling = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
        pooled = graph.add("MaxPool", coded.names[:1], **pooling)
        coded = replace(coded, names=[pooled, *coded.names[1:]], seen=trunk.maxpool(coded.seen))
        for block in (*trunk.layer1, *trunk.layer2, *trunk.layer3, *trunk.layer4):
            main = graph.convolve(graph.convolve(coded, block.conv1, relu=True), block.conv2)
            if block.downsample:
                coded = graph.convolve(coded, block.downsample[0])
            both, seen = main.names + coded.names, (main.seen + coded.seen).relu_()
            coded = graph.code("QLinearAdd", both, seen, domain="com.microsoft")
        self._session = graph.session(graph.add("DequantizeLinear", coded.names))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.from_numpy(self._session.run(None, {"input": inputs.numpy()})[0])


@dataclass(frozen=True)
class _Coded:
    """A tensor of bytes in the graph."""

    names: list[str]
    """Of the bytes, their step and their zero."""
    step: np.float32
    seen: Tensor
    """What it holds for the sample, in full precision."""


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, kind: str, inputs: list[str], **settings: Any) -> str:
        name = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **settings))
        return name

    def constant(self, values: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def code(self, kind: str, inputs: list[str], seen: Tensor, *bias: str, **rest: Any) -> _Coded:
        """A step whose bytes span what was `seen`. Where that starts at 0, it is a ReLU too."""
        low, high = min(seen.amin().item(), 0), max(seen.amax().item(), 1e-3)
        step = np.float32((high - low) / 255)
        coding = [self.constant(step), self.constant(np.uint8(round(-low / step)))]
        return _Coded([self.add(kind, [*inputs, *coding, *bias], **rest), *coding], step, seen)

    def convolve(self, coded: _Coded, layer: Any, relu: bool = False) -> _Coded:
        steps = layer.weight.abs().amax((1, 2, 3), keepdim=True).clamp_min(1e-4) / LARGEST_WEIGHT
        whole = (layer.weight / steps).round()
        # Rounding shifts each channel's mean, which the bias can put right.
        shift = (whole * steps - layer.weight).sum((2, 3)) @ coded.seen.mean((0, 2, 3))
        bias = ((layer.bias - shift) / steps.ravel() / coded.step).round().int()
        weights = whole.char(), steps.ravel(), np.zeros(len(steps), np.int8)
        inputs, seen = [*coded.names, *map(self.constant, weights)], layer(coded.seen)
        shape = {"strides": layer.stride, "pads": layer.padding * 2}
        seen = seen.relu_() if relu else seen
        return self.code("QLinearConv", inputs, seen, self.constant(bias), **shape)

    def session(self, output: str) -> InferenceSession:
        """Each call takes one core, and threads share it."""
        first, last = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 4)
            for name in ("input", output)
        )
        graph = helper.make_graph(self.nodes, "trunk", [first], [last], self.constants)
        sets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        options = SessionOptions()
        options.intra_op_num_threads = 1
        model = helper.make_model(graph, opset_imports=sets, ir_version=10)
        return InferenceSession(model.SerializeToString(), options)
