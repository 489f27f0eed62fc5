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
from napari_ibd.training.learner import Descender, batches
from napari_ibd.training.recipes import Descent, ResNet18Recipe, SectionCNNRecipe


class _PixelLearner[R: Descent](Descender[R]):
    @abstractmethod
    def build(self) -> SplitNetwork: ...

    def start(self) -> None:
        torch.backends.cudnn.deterministic = True
        network: Any = self.seeded(self.build)
        self.network = network.to(self.device.name, memory_format=torch.channels_last)
        self.rows = self.lesson.train.index.to_numpy()
        values = self.lesson.train["train"].to_numpy(np.float32)
        self.targets = self.tensor(np.stack([values, self.weights(values)]))

    def trained(self) -> Any:
        return self._copy()

    def _copy(self) -> SplitNetwork:
        network = self.seeded(self.build)
        network.load_state_dict(self.network.state_dict())
        return network.eval()

    def answers(self) -> Callable[[Array], tuple[Array, Array]]:
        run = self._copy().runner(self.base.config.feed, self.device)
        return lambda pixels: (run(pixels, False).logits[:, 0], np.full(len(pixels), np.nan))

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device.name)

    def loss(self, pixels: Tensor, batch: Array) -> Tensor:
        return cross_entropy(self.logits(pixels), *self.targets[:, self.tensor(batch)])

    def logits(self, pixels: Tensor) -> Tensor:
        logits: Tensor = self.network(as_input(pixels, self.base.config.feed))
        return logits[:, 0]


class SectionCNNLearner(_PixelLearner[SectionCNNRecipe]):
    def build(self) -> SplitNetwork:
        return SectionCNN(1)

    def trained(self) -> Any:
        network = super().trained()
        normal = self.rows[self.lesson.train["train"] == 0]
        pixels = self.lesson.inputs[np.random.default_rng(0).permutation(normal)[:64]]
        network.zero_on(as_input(torch.from_numpy(pixels), self.base.config.feed))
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
        for batch in batches(len(self.rows), self.recipe.batch, rng):
            pixels = self.read(self.rows[batch])
            pixels = flipped(pixels, rng) if self.recipe.flips else pixels
            l1 = torch.stack([kernel.abs().sum() for kernel in kernels]).sum()
            yield self.loss(self.tensor(pixels), batch) + self.recipe.l1 * l1
        self._settle(rng)

    @torch.no_grad()
    def _settle(self, rng: Generator) -> None:
        """Measure batch norm's statistics anew: Keras's running mean lags 100 steps behind."""
        for layer in self.network.eval().trunk:
            if isinstance(layer, nn.BatchNorm2d):
                layer.train().reset_running_stats()
                layer.momentum = None
        count = np.clip(len(self.rows) // 8, 16, 512)
        for rows in np.array_split(rng.permutation(self.rows)[:count], count // 16):
            self.logits(self.tensor(self.lesson.inputs[rows]))


class _Dropout(nn.Module):
    """With a generator of its own."""

    def __init__(self, share: float, generator: torch.Generator) -> None:
        super().__init__()
        self.keep, self.generator = 1 - share, generator

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training or self.keep == 1:
            return inputs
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
        recipe = self.recipe
        for batch in batches(len(self.rows), recipe.batch, rng):
            pixels = self.tensor(self.read(self.rows[batch]))
            pixels = torch.stack([jitter(p, recipe.jitter, recipe.hue, rng) for p in pixels])
            yield self.loss(pixels, batch)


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
