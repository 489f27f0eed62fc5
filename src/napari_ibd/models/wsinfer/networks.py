"""The architectures of WSInfer's zoo, built here so that only their weights need be read."""

from collections import OrderedDict
from collections.abc import Mapping
from itertools import pairwise

from torch import Tensor, nn
from torchvision.models import vgg

from napari_ibd.models.keras.stack import LogOdds
from napari_ibd.models.resnet import GlobalMean
from napari_ibd.models.split import SplitNetwork
from napari_ibd.models.timm_network import TimmNetwork

type Weights = Mapping[str, Tensor]
type Places = dict[str, str]
"""How the zoo's names of weights start, and how ours do. The first that fits counts."""


def build(findings: int, name: str) -> SplitNetwork:
    """Several outputs are a softmax, and a lone one is a sigmoid."""
    network = OWN[name](findings, name) if name in OWN else _Timm(findings, name)
    network.head = nn.Sequential(network.head, LogOdds() if findings > 1 else nn.Identity())
    return network


def load(network: SplitNetwork, weights: Weights) -> None:
    assert isinstance(network, _Timm | _Vgg | _PreActivation)
    places = network.places

    def placed(key: str) -> str:
        key = key.removeprefix("module.")  # As saved from several GPUs.
        start = next(start for start in places if key.startswith(start))
        return places[start] + key.removeprefix(start)

    network.load_state_dict({placed(key): tensor for key, tensor in weights.items()})


class _Timm(TimmNetwork):
    """timm names the weights of ResNets and their kin as torchvision does."""

    def __init__(self, findings: int, name: str) -> None:
        super().__init__(findings, name, {"num_classes": 0})
        last = self.trunk.model.pretrained_cfg["classifier"]
        self.places: Places = {f"{last}.": "head.0.", "": "trunk.model."}


class _Vgg(SplitNetwork):
    def __init__(self, findings: int, name: str) -> None:
        widths = (512 * 7 * 7, 1024) if name == "vgg16mod" else (512 * 7 * 7, 4096, 4096)
        dense = [
            m for pair in pairwise(widths) for m in (nn.Linear(*pair), nn.ReLU(), nn.Dropout())
        ]
        *features, last_pool = vgg.make_layers(vgg.cfgs["D"])
        squeeze = nn.Sequential(last_pool, nn.AdaptiveAvgPool2d(7), nn.Flatten())
        pool = nn.Sequential(OrderedDict(squeeze=squeeze, dense=nn.Sequential(*dense)))
        super().__init__(nn.Sequential(*features), pool, nn.Linear(widths[-1], findings))
        self.places: Places = {
            f"classifier.{len(dense)}.": "head.0.",
            "classifier.": "pool.dense.",
            "features.": "trunk.",
            "": "",
        }


class _PreActivation(SplitNetwork):
    """He et al. (2016), with 34 layers and no batch norm after the stem or the last block."""

    def __init__(self, findings: int, name: str) -> None:
        trunk = nn.Sequential(
            OrderedDict(conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False), pool=nn.MaxPool2d(3, 2, 1))
        )
        stages = zip(pairwise((64, 64, 128, 256, 512)), (3, 4, 6, 3), strict=True)
        for number, ((before, width), count) in enumerate(stages, 1):
            blocks = [_Block(width if n else before, width) for n in range(count)]
            trunk.add_module(f"layer{number}", nn.Sequential(*blocks))
        super().__init__(trunk, GlobalMean(), nn.Linear(512, findings))
        self.places: Places = {"linear.": "head.0.", "": "trunk."}


class _Block(nn.Module):
    def __init__(self, before: int, width: int) -> None:
        super().__init__()
        stride = width // before
        self.bn1, self.bn2 = nn.BatchNorm2d(before), nn.BatchNorm2d(width)
        self.conv1 = nn.Conv2d(before, width, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(width, width, 3, 1, 1, bias=False)
        self.shortcut = nn.Sequential()
        if stride > 1:
            self.shortcut.append(nn.Conv2d(before, width, 1, stride, bias=False))

    def forward(self, inputs: Tensor) -> Tensor:
        active = self.bn1(inputs).relu()
        residual: Tensor = self.conv2(self.bn2(self.conv1(active)).relu())
        return residual + (self.shortcut(active) if self.shortcut else inputs)


OWN = {"vgg16": _Vgg, "vgg16mod": _Vgg, "preactresnet34": _PreActivation}
