"""ResNet18, as Sharma et al. use it."""

from collections import OrderedDict
from copy import deepcopy
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from napari_ibd.core.values import Pixels
from napari_ibd.models.attention import GatedAttention
from napari_ibd.models.config import Feed
from napari_ibd.models.network import Device, Runner
from napari_ibd.models.split import SplitNetwork, TorchRunner, as_input
from napari_ibd.models.winograd import WinogradTrunk
from napari_ibd.tissue.grid import TissueRule

WIDTHS = (64, 128, 256, 512)


class ResNet18(SplitNetwork):
    """The trunk has torchvision's keys, so it takes ImageNet weights as they are.

    It is spelled out here, since importing torchvision costs a second and 170 MiB.
    """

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
        layers: OrderedDict[str, nn.Module] = OrderedDict(
            conv1=_convolution(3, 64, 7, 2),
            bn1=nn.BatchNorm2d(64),
            relu=nn.ReLU(inplace=True),
            maxpool=nn.MaxPool2d(3, 2, 1),
        )
        for number, (before, after) in enumerate(pairwise((64, *WIDTHS)), 1):
            layers[f"layer{number}"] = nn.Sequential(_Block(before, after), _Block(after, after))
        gates = GatedAttention(WIDTHS[-1], findings) if attention else None
        super().__init__(
            nn.Sequential(layers), GlobalMean(), nn.Linear(WIDTHS[-1], findings), gates
        )

    def runner(self, feed: Feed, device: Device) -> Runner:
        if device.name != "cpu" or device.precision == "fp16":
            return super().runner(feed, device)
        return self._with(WinogradTrunk(self.trunk), feed)

    def int8_runner(self, feed: Feed, sample: Pixels) -> Runner:
        """On the CPU, calibrated on `sample`. The head stays in full precision."""
        inputs = as_input(torch.from_numpy(sample), feed)
        return self._with(WinogradTrunk(self.trunk, inputs), feed)

    def _with(self, trunk: WinogradTrunk, feed: Feed) -> Runner:
        network = deepcopy(self, {id(self.trunk): trunk}).cpu().eval().requires_grad_(False)
        return TorchRunner(network, feed, Device("cpu", "CPU"))

    def speed_up(self, device: Device) -> None:
        """Fold each batch norm into the convolution before it."""
        for block in list(self.trunk.modules()):
            for (first, convolution), (second, norm) in pairwise(list(block.named_children())):
                if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    setattr(block, first, fuse_conv_bn_eval(convolution, norm))
                    setattr(block, second, nn.Identity())


class _Block(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = after // before
        self.conv1, self.bn1 = _convolution(before, after, 3, stride), nn.BatchNorm2d(after)
        self.conv2, self.bn2 = _convolution(after, after, 3, 1), nn.BatchNorm2d(after)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend([_convolution(before, after, 1, stride), nn.BatchNorm2d(after)])

    def forward(self, inputs: Tensor) -> Tensor:
        main: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(inputs)).relu_()))
        return main.add_(self.downsample(inputs)).relu_()


def _convolution(before: int, after: int, side: int, stride: int) -> nn.Conv2d:
    layer = nn.Conv2d(before, after, side, stride, side // 2, bias=False)
    nn.init.kaiming_normal_(layer.weight, mode="fan_out")
    return layer


class GlobalMean(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features.mean((2, 3))
