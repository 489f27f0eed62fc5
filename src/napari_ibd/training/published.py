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
from napari_ibd.training.augmentation import changed, draw_colours, flipped, mirrored, recoloured
from napari_ibd.training.learner import Descender, batches
from napari_ibd.training.recipes import Descent, ResNet18Recipe, SectionCNNRecipe
from napari_ibd.training.replay import Replay


class _PixelLearner[R: Descent](Descender[R]):
    @abstractmethod
    def build(self) -> SplitNetwork: ...

    @abstractmethod
    def varied(self, pixels: Array, rng: Generator) -> tuple[Array, ...]:
        """A batch's pixels, and all else that is drawn for it."""

    @abstractmethod
    def loss(self, targets: Tensor, *varied: Tensor) -> Tensor:
        """`targets` holds the values and their weights."""

    def start(self) -> None:
        torch.backends.cudnn.deterministic = True
        network: Any = self.seeded(self.build)
        self.network = network.to(self.device.name, memory_format=torch.channels_last)
        self.generator = torch.Generator(self.device.name)
        self.rows = self.lesson.train.index.to_numpy()
        values = self.lesson.train["train"].to_numpy(np.float32)
        self.targets = np.stack([values, self.weights(self.lesson.train)])

    def trained(self) -> Any:
        return self._copy()

    def _copy(self) -> SplitNetwork:
        network = self.seeded(self.build)
        network.load_state_dict(self.network.state_dict())
        return network.eval()

    def answers(self) -> Callable[[Array], tuple[Array, Array]]:
        run = self._copy().runner(self.base.config.feed, self.device)
        return lambda pixels: (run(pixels, False).logits[:, 0], np.full(len(pixels), np.nan))

    def losses(self, epoch: int, rng: Generator) -> Iterator[Tensor]:
        self.generator.manual_seed(int(rng.integers(2**63)))
        step = Replay(self._step, self.optimiser, self.device.name) if self.on_cuda else self._step
        order = batches(len(self.rows), self.recipe.batch, rng)
        for batch, pixels in zip(order, self.read_each(self.rows[b] for b in order), strict=True):
            arrays = (
                self.targets[:, batch],
                *self.varied(changed(pixels, self.recipe.variations, rng), rng),
            )
            yield step(*map(torch.from_numpy, arrays))

    def _step(self, *batch: Tensor) -> Tensor:
        return self.descend(self.loss(*(part.to(self.device.name) for part in batch)))

    @property
    def on_cuda(self) -> bool:
        return self.device.name.startswith("cuda")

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
        for parent in list(self.network.modules()):
            for name, layer in parent.named_children():
                if isinstance(layer, nn.Dropout):
                    setattr(parent, name, _Dropout(layer.p * self.recipe.dropout, self.generator))
        # Keras's epsilon.
        options: dict[str, Any] = {"lr": self.recipe.rate, "eps": 1e-7, "fused": True}
        self.optimiser = torch.optim.Adam(self.network.parameters(), **options)

    def varied(self, pixels: Array, rng: Generator) -> tuple[Array, ...]:
        return (flipped(pixels, rng) if self.recipe.flips else pixels,)

    def loss(self, targets: Tensor, *varied: Tensor) -> Tensor:
        kernels = [layer.weight for layer in self.network.trunk if isinstance(layer, nn.Conv2d)]
        l1 = torch.stack([kernel.abs().sum() for kernel in kernels]).sum()
        return cross_entropy(self.logits(*varied), *targets) + self.recipe.l1 * l1

    def losses(self, epoch: int, rng: Generator) -> Iterator[Tensor]:
        yield from super().losses(epoch, rng)
        self._settle(rng)

    @torch.no_grad()
    def _settle(self, rng: Generator) -> None:
        """Measure batch norm's statistics anew: Keras's running mean lags 100 steps behind."""
        norms = [layer for layer in self.network.eval().trunk if isinstance(layer, nn.BatchNorm2d)]
        count = np.clip(len(self.rows) // 8, 16, 512)
        groups = np.array_split(rng.permutation(self.rows)[:count], count // 16)
        for seen, rows in enumerate(groups, 1):
            for norm in norms:
                norm.train().momentum = 1 / seen
            self.logits(torch.from_numpy(self.lesson.inputs[rows]).to(self.device.name))


class _Dropout(nn.Module):
    """With a generator of its own."""

    def __init__(self, share: float, generator: torch.Generator) -> None:
        super().__init__()
        self.keep, self.generator = 1 - share, generator

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training or self.keep == 1:
            return inputs
        if inputs.is_mps:  # It cannot draw from the whole range of 64 bits.
            noise = torch.rand(inputs.shape, generator=self.generator, device=inputs.device)
            return inputs * (noise < self.keep) / self.keep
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

    def varied(self, pixels: Array, rng: Generator) -> tuple[Array, ...]:
        colours = draw_colours(len(pixels), self.recipe.jitter, self.recipe.hue, rng)
        return pixels, colours, rng.random(len(pixels)) < 0.5

    def loss(self, targets: Tensor, *varied: Tensor) -> Tensor:
        pixels, colours, flips = varied
        return cross_entropy(self.logits(recoloured(mirrored(pixels, flips), colours)), *targets)
