"""From a linear stack of plain Keras layers to torch layers."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from napari_ibd.core.values import Array
from napari_ibd.models.keras.cells import padding
from napari_ibd.models.keras.stack import KerasStack
from napari_ibd.models.keras.trace import Step, Trace

ACTIVATIONS = {
    **{name.lower(): name for name in ("ELU", "GELU", "ReLU", "ReLU6", "SELU", "SiLU")},
    **{name.lower(): name for name in ("Sigmoid", "Softplus", "Tanh")},
    "hard_silu": "Hardswish",
}


class NotPlainError(Exception):
    """The model has to stay in TensorFlow."""


@dataclass(frozen=True)
class _Layer:
    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    weights: dict[str, Array] = field(default_factory=dict)


def convert(trace: Trace, softmax: bool) -> tuple[dict[str, Any], KerasStack]:
    """The network, and the options that build it again. The trace ends in raw logits."""
    steps, trunk_end, head_start = trace.steps, trace.trunk_end, trace.head_start
    for number, step in enumerate(steps):
        if len(step.inputs) != 1 or not np.array_equal(step.inputs[0], trace.after(number)):
            raise NotPlainError
    if len(trace.after(head_start).shape) != 2:
        raise NotPlainError
    cuts = {"trunk": steps[:trunk_end], "pool": steps[trunk_end:head_start]}
    cuts["head"] = steps[head_start:]
    parts = {name: [new for step in cut for new in _layers(step)] for name, cut in cuts.items()}
    parts["head"] += [_Layer("LogOdds")] * softmax
    options = {name: [(new.name, new.arguments) for new in part] for name, part in parts.items()}
    network = KerasStack(trace.output.shape[1], **options)
    for name, part in parts.items():
        for module, new in zip(network.get_submodule(name).children(), part, strict=True):
            module.load_state_dict({key: torch.tensor(w) for key, w in new.weights.items()})
    return options, network.eval()


def _layers(step: Step) -> Iterator[_Layer]:
    if step.is_idle:
        return
    yield from _without_activation(step)
    if step.activation == "leaky_relu":
        yield _Layer("LeakyReLU", {"negative_slope": 0.2})
    elif step.activation in ACTIVATIONS:
        yield _Layer(ACTIVATIONS[step.activation])
    elif step.activation != "linear" and step.output is not step.inputs[0]:
        raise NotPlainError


def _without_activation(step: Step) -> list[_Layer]:
    layer, shape = step.layer, step.inputs[0].shape
    if getattr(layer, "data_format", "channels_last") != "channels_last":
        raise NotPlainError
    match step.kind:
        case "Activation" | "Softmax":
            return []
        case "Conv2D" | "DepthwiseConv2D" | "SeparableConv2D":
            return [*_pad("ZeroPad2d", padding(step, 0), padding(step, 1)), *_convolutions(step)]
        case "MaxPooling2D":  # A repeated edge never changes a maximum.
            edges = _pad("ReplicationPad2d", padding(step, 0), padding(step, 1))
            return [*edges, _pool("MaxPool2d", layer)]
        case "AveragePooling2D" if padding(step, 0) == padding(step, 1) == (0, 0):
            return [_pool("AvgPool2d", layer)]
        case "GlobalAveragePooling2D" | "GlobalMaxPooling2D":
            name = "AdaptiveMaxPool2d" if "Max" in step.kind else "AdaptiveAvgPool2d"
            flatten = [_Layer("FlattenPixels")] * (not layer.keepdims)
            return [_Layer(name, {"output_size": 1}), *flatten]
        case "ZeroPadding2D":
            return _pad("ZeroPad2d", *layer.padding)
        case "Flatten":
            return [_Layer("FlattenPixels")]
        case "Dense" if len(shape) == 2:
            sizes = {"in_features": shape[1], "out_features": layer.units}
            return [_Layer("Linear", sizes, _affine(layer.kernel.numpy().T, layer.bias))]
        case "BatchNormalization" if layer.axis in (-1, len(shape) - 1):
            gamma, beta = (layer.gamma if layer.scale else 1), (layer.beta if layer.center else 0)
            statistics = layer.moving_mean, layer.moving_variance, layer.epsilon
            return [_norm(shape, gamma, beta, *statistics)]
        case "Rescaling":
            return [_norm(shape, layer.scale, layer.offset, mean=0, variance=0.5, epsilon=0.5)]
        case "ELU":
            return [_Layer("ELU", {"alpha": float(layer.alpha)})]
        case "ReLU" if (layer.max_value, layer.negative_slope, layer.threshold) == (6, 0, 0):
            return [_Layer("ReLU6")]
        case "ReLU" | "LeakyReLU" if not any(map(vars(layer).get, ("max_value", "threshold"))):
            return [_Layer("LeakyReLU", {"negative_slope": float(layer.negative_slope)})]
    raise NotPlainError


def _convolutions(step: Step) -> list[_Layer]:
    layer, kernels = step.layer, step.layer.get_weights()
    moves = {"stride": layer.strides, "dilation": layer.dilation_rate}
    if step.kind == "Conv2D":
        return [_convolution(kernels[0], layer.bias, layer.groups, **moves)]
    rows, columns, channels, _ = kernels[0].shape
    depthwise = kernels[0].reshape(rows, columns, 1, -1)
    if step.kind == "DepthwiseConv2D":
        return [_convolution(depthwise, layer.bias, channels, **moves)]
    return [_convolution(depthwise, None, channels, **moves), _convolution(kernels[1], layer.bias)]


def _convolution(kernel: Array, bias: Any, groups: int = 1, **moves: Any) -> _Layer:
    *size, before, after = kernel.shape
    sizes = {"in_channels": before * groups, "out_channels": after, "kernel_size": size}
    weights = _affine(kernel.transpose(3, 2, 0, 1), bias)
    return _Layer("Conv2d", sizes | moves | {"groups": groups}, weights)


def _affine(weight: Array, bias: Any) -> dict[str, Array]:
    return {"weight": weight, "bias": np.zeros(len(weight)) if bias is None else bias.numpy()}


def _norm(shape: Any, gamma: Any, beta: Any, mean: Any, variance: Any, epsilon: float) -> _Layer:
    values = {"weight": gamma, "bias": beta, "running_mean": mean, "running_var": variance}
    weights = {key: np.ravel(value) * np.ones(shape[-1]) for key, value in values.items()}
    name = "BatchNorm2d" if len(shape) == 4 else "BatchNorm1d"
    return _Layer(name, {"num_features": shape[-1], "eps": epsilon}, weights)


def _pool(name: str, layer: Any) -> _Layer:
    return _Layer(name, {"kernel_size": layer.pool_size, "stride": layer.strides})


def _pad(name: str, down: tuple[int, int], across: tuple[int, int]) -> list[_Layer]:
    return [_Layer(name, {"padding": (*across, *down)})] * any((*across, *down))
