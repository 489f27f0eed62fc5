"""The small network of Martin-King et al., which sees a millimetre of tissue at a time."""

from typing import Any

import torch
from torch import Tensor, nn

from napari_ibd.models.config import Feed
from napari_ibd.models.network import Device
from napari_ibd.models.split import SplitNetwork
from napari_ibd.tissue.grid import TissueRule

FILTERS = (16, 32, 64, 128)
DROPOUT = (0.10, 0.15, 0.20, 0.25)
WARMEST = 0.9
"""The quantile of a patch's cells at which they start."""


class SectionCNN(SplitNetwork):
    FEED = Feed(
        size=128,
        mpp=8,
        overlap=0.25,
        tissue_rule=TissueRule(measure="tissue", limit=0.2),
        padding="black",
    )
    CAM_ORIGIN, CAM_STEP = 19, 8

    trunk: nn.Sequential

    def __init__(self, findings: int) -> None:
        layers: list[nn.Module] = []
        for before, after, dropout in zip((3, *FILTERS), FILTERS, DROPOUT, strict=False):
            norm = nn.BatchNorm2d(after, eps=1e-3, momentum=0.01)  # Keras's defaults
            layers += [nn.Conv2d(before, after, 3), ELU(), norm]
            layers += [nn.MaxPool2d(2), nn.Dropout(dropout)]
        super().__init__(
            trunk=nn.Sequential(*layers[:-2]),
            pool=nn.Sequential(*layers[-2:], GlobalMax()),
            head=nn.Sequential(
                nn.Linear(FILTERS[-1], 256), nn.ELU(), nn.Dropout(0.3), nn.Linear(256, findings)
            ),
        )
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    def zero_on(self, normal: Tensor) -> None:
        """Shift the feature map so that Grad-CAM is zero on the warmest of these patches' cells.

        Batch norm leaves its zero anywhere, which can make all tissue or all glass look warm.
        A shift commutes with the pools that follow, so the logits stay as they are.
        """
        with torch.no_grad():
            features = self.eval().trunk(normal)
        logits = self.head(self.pool(features.requires_grad_()))
        weights = torch.autograd.grad(logits[:, 0].sum(), features)[0].mean((2, 3))
        cells = features.detach().flatten(2).mT
        heat = torch.einsum("npc,nc->np", cells, weights)
        zero = cells[heat >= heat.quantile(WARMEST, 1, keepdim=True)].mean(0)
        self.trunk[-1].get_parameter("bias").data -= zero
        self.head.get_parameter("0.bias").data += self.head.get_parameter("0.weight").data @ zero

    def speed_up(self, device: Device) -> None:
        layers = list(self.trunk)
        blocks = [_PoolFirst(layers[n], layers[n + 2]) for n in range(0, len(layers) - 3, 5)]
        self.trunk = nn.Sequential(*blocks, *layers[-3:])


class ELU(nn.ELU):
    """Torch's own calls expm1, which takes some CPUs longer than all of the convolutions."""

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = _ELUFunction.apply(inputs)
        return outputs


def _elu(inputs: Tensor) -> Tensor:
    return inputs.clamp_max(0).exp_().sub_(1).clamp_min_(inputs)


class _ELUFunction(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor) -> Tensor:
        context.save_for_backward(outputs := _elu(inputs))
        return outputs

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        return torch.ops.aten.elu_backward(*gradients, 1, 1, 1, True, *context.saved_tensors)


class GlobalMax(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features.amax((2, 3))


class _PoolFirst(nn.Module):
    """Convolution, ELU, batch norm and max pool, with the middle two on a quarter of the pixels.

    Both are monotonic, so they commute with the pool. Where batch norm's scale is negative the
    pool has to take the minimum, which flipping the channel's sign does.
    """

    def __init__(self, convolution: nn.Module, norm: nn.Module) -> None:
        super().__init__()
        self.sign = nn.Buffer(torch.where(norm.get_parameter("weight") < 0, -1.0, 1.0))
        self.flips = bool((self.sign < 0).any())
        convolution.get_parameter("weight").mul_(self.sign.view(-1, 1, 1, 1))
        convolution.get_parameter("bias").mul_(self.sign)
        self.convolution, self.norm = convolution, norm

    def forward(self, inputs: Tensor) -> Tensor:
        pooled = torch.max_pool2d(self.convolution(inputs), 2)
        if self.flips:
            pooled.mul_(self.sign.view(-1, 1, 1))
        outputs: Tensor = self.norm(_elu(pooled))
        return outputs
