"""Small networks in ncnn, which runs them on a CPU and takes no time to import."""

from io import BytesIO

import ncnn
import numpy as np

from napari_ibd.core.values import Array

RELU = 1
_FLOAT32 = bytes(4)
"""The tag before a block of weights in full precision."""


class Graph:
    """ncnn's text format: a line for each layer, with its settings by number."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.weights = BytesIO()
        self.blobs = 0
        [self.input] = self.add("Input", [])

    def add(self, kind: str, inputs: list[str], settings: str = "", outputs: int = 1) -> list[str]:
        made = [f"blob{self.blobs + n}" for n in range(outputs)]
        self.blobs += outputs
        ends = " ".join([str(len(inputs)), str(outputs), *inputs, *made])
        self.lines.append(f"{kind} layer{len(self.lines)} {ends} {settings}")
        return made

    def convolve(
        self, blob: str, weight: Array, bias: Array, stride: int = 1, activation: int = 0
    ) -> str:
        """Padded by half the kernel. The weights are float32, in torch's order."""
        self.weights.writelines([_FLOAT32, weight.tobytes(), bias.tobytes()])
        shape = f"0={len(weight)} 1={weight.shape[-1]} 3={stride}"
        rest = f"4={weight.shape[-1] // 2} 5=1 6={weight.size} 9={activation}"
        return self.add("Convolution", [blob], f"{shape} {rest}")[0]

    def round_last(self, weight_steps: Array, input_step: float) -> None:
        """Run the last convolution in int8, with these steps between whole numbers."""
        self.lines[-1] += " 8=2"
        self.weights.writelines(np.float32(1 / s).tobytes() for s in (weight_steps, input_step))

    def text(self) -> str:
        return "\n".join(["7767517", f"{len(self.lines)} {self.blobs}", *self.lines, ""])


class Runner:
    """A graph, ready to run. Each call takes one core, and threads share it."""

    def __init__(self, graph: Graph) -> None:
        self._weights = graph.weights.getvalue()  # ncnn points into these, so they must stay.
        self._net = net = ncnn.Net()
        net.opt.num_threads = 1
        for shortcut in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
            setattr(net.opt, f"use_{shortcut}", False)
        net.load_param_mem(graph.text())
        net.load_model_mem(self._weights)

    def __call__(self, image: Array) -> Array:
        """Contiguous float32 in and out, with channels first."""
        with self._net.create_extractor() as extractor:
            extractor.input(self._net.input_names()[0], ncnn.Mat(image))
            failed, features = extractor.extract(self._net.output_names()[0])
            if failed:
                raise MemoryError(f"ncnn stopped with code {failed}")
            return np.array(features)
