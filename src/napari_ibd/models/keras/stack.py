"""A converted Keras model: a list of torch layers. It runs without TensorFlow."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import inf
from typing import Any

from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from napari_ibd.models.network import Device
from napari_ibd.models.split import SplitNetwork

type Spec = tuple[str, dict[str, Any]]
"""A name in `LAYERS`, and its arguments."""


class FlattenPixels(nn.Module):
    """In Keras's order, with channels last."""

    def forward(self, features: Tensor) -> Tensor:
        return features.movedim(1, -1).flatten(1)


class LogOdds(nn.Module):
    """From what a softmax takes to each class's log-odds against all the others."""

    def forward(self, logits: Tensor) -> Tensor:
        # Made from the logits, as a trace would fix the device of any new tensor.
        itself = (logits.detach() * 0 - inf).diag_embed()
        return logits - (logits[:, None] + itself).logsumexp(2)


_TORCH_LAYERS = """
    AdaptiveAvgPool2d AdaptiveMaxPool2d AvgPool2d BatchNorm1d BatchNorm2d Conv2d Linear MaxPool2d
    ReplicationPad2d ZeroPad2d
    ELU GELU Hardswish LeakyReLU ReLU ReLU6 SELU SiLU Sigmoid Softplus Tanh
"""
LAYERS: dict[str, Callable[..., nn.Module]] = {
    **{name: getattr(nn, name) for name in _TORCH_LAYERS.split()},
    "FlattenPixels": FlattenPixels,
    "LogOdds": LogOdds,
}


class KerasStack(SplitNetwork):
    trunk: nn.Sequential

    def __init__(
        self, findings: int, trunk: Sequence[Spec], pool: Sequence[Spec], head: Sequence[Spec]
    ) -> None:
        super().__init__(*(nn.Sequential(*map(_layer, part)) for part in (trunk, pool, head)))

    def speed_up(self, device: Device) -> None:
        """Fold each batch norm that follows a convolution into it."""
        for number, (convolution, norm) in enumerate(pairwise(list(self.trunk))):
            if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                self.trunk[number] = fuse_conv_bn_eval(convolution, norm)
                self.trunk[number + 1] = nn.Identity()


def _layer(spec: Spec) -> nn.Module:
    name, arguments = spec
    if name not in LAYERS:
        raise ValueError(f"unknown layer {name!r}")
    return LAYERS[name](**arguments)
