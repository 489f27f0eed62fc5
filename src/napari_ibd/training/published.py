"""The two published recipes, which train a whole network on pixels."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from napari_ibd.core.values import Array
from napari_ibd.models.encoders import trunk_weights
from napari_ibd.models.resnet import ResNet18
from napari_ibd.models.section_cnn import SectionCNN
from napari_ibd.models.split import SplitNetwork, as_input
from napari_ibd.training.learner import Descender, balancing, batches
from napari_ibd.training.recipes import Descent, ResNet18Recipe, SectionCNNRecipe


class _PixelLearner[R: Descent](Descender[R]):
    @abstractmethod
    def build(self) -> SplitNetwork: ...

    def start(self) -> None:
        torch.backends.cudnn.deterministic = True
        network: Any = self.seeded(self.build)
        self.network = network.to(self.device.name, memory_format=torch.channels_last)
        self.rows = self.lesson.train.index.to_numpy()
        self.values = self.lesson.train["train"].to_numpy(np.float32)

    def trained(self) -> Any:
        network = self.seeded(self.build)
        network.load_state_dict(self.network.state_dict())
        return network.eval()

    def answers(self) -> Callable[[Array], tuple[Array, Array]]:
        run = self.trained().runner(self.base.config.feed, self.device)
        return lambda pixels: (run(pixels, False).logits[:, 0], np.full(len(pixels), np.nan))

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device.name)

    def logits(self, pixels: Tensor) -> Tensor:
        logits: Tensor = self.network(as_input(pixels, self.base.config.feed))
        return logits[:, 0]


class SectionCNNLearner(_PixelLearner[SectionCNNRecipe]):
    def build(self) -> SplitNetwork:
        return SectionCNN(1)

    def trained(self) -> Any:
        network = super().trained()
        network.zero_on_glass()
        return network

    def start(self) -> None:
        super().start()
        self.generator = torch.Generator(self.device.name)
        for parent in list(self.network.modules()):
            for name, layer in parent.named_children():
                if isinstance(layer, nn.Dropout):
                    setattr(parent, name, _Dropout(layer.p * self.recipe.dropout, self.generator))
        # Keras's epsilon.
        options: dict[str, Any] = {"lr": self.recipe.rate, "eps": 1e-7, "fused": True}
        self.optimiser = torch.optim.Adam(self.network.parameters(), **options)

    def losses(self, epoch: int, rng: Generator) -> Iterator[Tensor]:
        self.generator.manual_seed(int(rng.integers(2**63)))
        kernels = [layer.weight for layer in self.network.trunk if isinstance(layer, nn.Conv2d)]
        norms = [layer for layer in self.network.trunk if isinstance(layer, nn.BatchNorm2d)]
        shuffled = batches(len(self.rows), self.recipe.batch, rng)
        for step, batch in enumerate(shuffled, (epoch - 1) * len(shuffled) + 1):
            # Keras's running mean would remember its arbitrary start for some 700 steps.
            for norm in norms:
                norm.momentum = max(0.01, 1 / step)
            pixels = self.read(self.rows[batch])
            logits = self.logits(self.tensor(flipped(pixels, rng) if self.recipe.flips else pixels))
            l1 = torch.stack([kernel.abs().sum() for kernel in kernels]).sum()
            yield cross_entropy(logits, self.tensor(self.values[batch])) + self.recipe.l1 * l1


class _Dropout(nn.Module):
    """For training only, with a generator of its own."""

    def __init__(self, share: float, generator: torch.Generator) -> None:
        super().__init__()
        self.keep, self.generator = 1 - share, generator

    def forward(self, inputs: Tensor) -> Tensor:
        # Drawing is the slow part, so each 64 random bits serve four values.
        noise = torch.empty_like(inputs, dtype=torch.int16)
        words = noise.as_strided([noise.numel()], [1]).view(torch.int64)
        words.random_(-(2**63), None, generator=self.generator)
        return inputs * noise.float().lt_((self.keep - 0.5) * 2**16).div_(self.keep)


class ResNet18Learner(_PixelLearner[ResNet18Recipe]):
    def build(self) -> SplitNetwork:
        network = ResNet18(1)
        network.trunk.load_state_dict(trunk_weights(self.base))
        return network

    def start(self) -> None:
        super().start()
        options: dict[str, Any] = {"lr": self.recipe.rate, "momentum": self.recipe.momentum}
        self.optimiser = torch.optim.SGD(self.network.parameters(), **options)

    def losses(self, epoch: int, rng: Generator) -> Iterator[Tensor]:
        recipe, weights = self.recipe, balancing(self.values)
        for batch in batches(len(self.rows), recipe.batch, rng):
            pixels = self.tensor(self.read(self.rows[batch]))
            pixels = torch.stack([jitter(p, recipe.jitter, recipe.hue, rng) for p in pixels])
            values, weight = self.tensor(self.values[batch]), self.tensor(weights[batch])
            yield cross_entropy(self.logits(pixels), values, weight)


def flipped(pixels: Array, rng: Generator) -> Array:
    """Each patch in one of its eight orientations."""
    mirrored = (patch[:: rng.choice([1, -1])] for patch in pixels)
    return np.array([np.rot90(patch, int(rng.integers(4))) for patch in mirrored])


def jitter(pixels: Tensor, strength: float, hue: float, rng: Generator) -> Tensor:
    """One patch with other brightness, contrast, saturation and hue, and perhaps flipped."""
    from torchvision.transforms.v2 import functional as adjust

    image = pixels.permute(2, 0, 1).contiguous()
    for change in (adjust.adjust_brightness, adjust.adjust_contrast, adjust.adjust_saturation):
        image = change(image, rng.uniform(1 - strength, 1 + strength))
    image = adjust.adjust_hue(image, rng.uniform(-hue, hue))
    turned: Tensor = image.flip(2) if rng.random() < 0.5 else image
    return turned.permute(1, 2, 0)
