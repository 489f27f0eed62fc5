"""ResNet18, as Sharma et al. use it."""

from collections import OrderedDict
from copy import deepcopy
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.models import resnet18

from napari_ibd.core.values import Pixels
from napari_ibd.models.attention import GatedAttention
from napari_ibd.models.config import Feed
from napari_ibd.models.network import Device, Runner
from napari_ibd.models.split import SplitNetwork, TorchRunner, as_input
from napari_ibd.models.winograd import WinogradTrunk
from napari_ibd.tissue.grid import TissueRule


class ResNet18(SplitNetwork):
    """The trunk has torchvision's keys, so it takes ImageNet weights as they are."""

    FEED = Feed(
        size=512,
        mpp=0.5,
        tissue_rule=TissueRule(measure="white", limit=0.5),
        mean=(0.485, 0.456, 0.406),
        std=(0.229, 0.224, 0.225),
    )
    # Every strided layer is padded, which centres the first cell on the first pixel.
    CAM_ORIGIN, CAM_STEP = 0.5, 32

    def __init__(self, findings: int, attention: bool = False) -> None:
        *trunk, _, (_, head) = resnet18(num_classes=findings).named_children()
        gates = GatedAttention(head.in_features, findings) if attention else None
        super().__init__(nn.Sequential(OrderedDict(trunk)), GlobalMean(), head, gates)

    def speed_up(self, device: Device) -> None:
        self._fold_norms()
        if device.name == "cpu" and device.precision != "fp16":
            self.trunk = WinogradTrunk(self.trunk.cpu())

    def int8_runner(self, feed: Feed, sample: Pixels) -> Runner:
        """On the CPU, calibrated on `sample`. The head stays in full precision."""
        network = deepcopy(self).eval().requires_grad_(False)
        network._fold_norms()
        network.trunk = WinogradTrunk(network.trunk, as_input(torch.from_numpy(sample), feed))
        return TorchRunner(network, feed, Device("cpu", "CPU"))

    def _fold_norms(self) -> None:
        """Each batch norm into the convolution before it."""
        for block in list(self.trunk.modules()):
            for (first, convolution), (second, norm) in pairwise(list(block.named_children())):
                if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    setattr(block, first, fuse_conv_bn_eval(convolution, norm))
                    setattr(block, second, nn.Identity())


class GlobalMean(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features.mean((2, 3))
