"""The two recipes that train a small head on a frozen encoder's embeddings."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Self

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import softplus

from napari_ibd.core.values import Array
from napari_ibd.evaluation.cases import groups
from napari_ibd.models.attention import Gate
from napari_ibd.training.learner import Course, Descender, Learner, Lesson, batches
from napari_ibd.training.recipes import AttentionRecipe, LinearRecipe
from napari_ibd.training.remedies import STRONGER, erasure

MOST_NUMBERS = 2**27
"""A linear head is fitted on a sample where the embeddings hold more: 262,144 of ResNet18's."""


class Head(nn.Module):
    """From embeddings to one finding's logits, and attention where it has a `gate`."""

    def __init__(self, width: int, attention: bool = False) -> None:
        super().__init__()
        self.linear = nn.utils.skip_init(nn.Linear, width, 1)  # type: ignore[no-untyped-call]
        for weights in self.linear.parameters():
            nn.init.zeros_(weights)
        if attention:
            self.gate = Gate(width)

    @torch.no_grad()
    def answers(self, embeddings: Array) -> tuple[Array, Array]:
        inputs = torch.from_numpy(embeddings)
        logits = self.linear(inputs)[:, 0].numpy()
        if not hasattr(self, "gate"):
            return logits, np.full(len(logits), np.nan)
        return logits, self.gate(inputs)[:, 0].numpy()

    @torch.no_grad()
    def for_raw(self, mean: Array, spread: Array) -> Self:
        """The same head with its inputs' standardisation folded in, so Grad-CAM passes through."""
        head = deepcopy(self)
        for layer in head.first_layers():
            layer.weight.data /= torch.from_numpy(spread)
            layer.bias.data -= layer.weight @ torch.from_numpy(mean)
        return head

    @torch.no_grad()
    def fold_in(self, matrix: Array) -> None:
        """Take embeddings from now on, where it took their product with `matrix`."""
        for layer in self.first_layers():
            layer.weight = nn.Parameter(layer.weight @ torch.from_numpy(matrix).T)

    def first_layers(self) -> list[nn.Linear]:
        return [self.linear, self.gate.both] if hasattr(self, "gate") else [self.linear]


def standardisation(embeddings: Array) -> tuple[Array, Array]:
    """A feature that hardly varies in training is not blown up: it may vary elsewhere."""
    spread = embeddings.std(0)
    return embeddings.mean(0), np.maximum(spread, 0.1 * spread.mean() + 1e-6)


def eraser(embeddings: Array, table: pd.DataFrame) -> Array:
    """The `erasure` for raw embeddings."""
    mean, spread = standardisation(embeddings)
    return np.asarray(erasure((embeddings - mean) / spread, table) / spread[:, None])


def fit_linear(embeddings: Array, values: Array, weights: Array, penalty: float) -> Head:
    """Logistic regression with an L2 penalty, on standardised embeddings."""
    from sklearn.linear_model import LogisticRegression

    mean, spread = standardisation(embeddings)
    line = LogisticRegression(alpha=penalty, max_iter=2000)
    line.fit((embeddings - mean) / spread, values, weights)
    head = Head(embeddings.shape[1])
    weights_and_bias = {"weight": line.coef_, "bias": line.intercept_}
    head.linear.load_state_dict({k: torch.from_numpy(v) for k, v in weights_and_bias.items()})
    return head.for_raw(mean, spread)


def _sample(lesson: Lesson, numbers: int) -> pd.DataFrame:
    """Training patches whose embeddings hold that many numbers at most; the rarer value first."""
    most = numbers // lesson.inputs[[0]].size
    shuffled = lesson.train.sample(frac=1, random_state=np.random.default_rng(lesson.seed))
    turn = shuffled.groupby("train").cumcount()
    return lesson.train.loc[turn.nsmallest(most).index].sort_index()


class LinearLearner(Learner[LinearRecipe]):
    def fit(self) -> Course:
        table = _sample(self.lesson, MOST_NUMBERS)
        embeddings, values = self.read(table.index.to_numpy()), table["train"].to_numpy()
        weights, penalty = self.weights(table), self.recipe.penalty
        if "erase" in self.recipe.remedies:
            matrix = eraser(embeddings, table)
            self.head = fit_linear(embeddings @ matrix, values, weights, penalty)
            self.head.fold_in(matrix)
        else:
            penalty *= STRONGER if "balance" in self.recipe.remedies else 1
            self.head = fit_linear(embeddings, values, weights, penalty)
        return Course()

    def trained(self) -> Head:
        return self.head

    def answers(self) -> Callable[[Array], tuple[Array, Array]]:
        return self.head.answers


class AttentionLearner(Descender[AttentionRecipe]):
    """A bag's logit is the attention-weighted mean of its patches'.

    A yes holds for the bag alone. A no holds for each patch too, which keeps the heatmap cold
    on normal tissue even where attention does not look.
    """

    network: Head

    def start(self) -> None:
        table = _sample(self.lesson, MOST_NUMBERS // 16)
        sample = self.lesson.inputs[table.index]
        self.eraser = eraser(sample, table) if "erase" in self.recipe.remedies else None
        self.mean, self.spread = standardisation(sample := self._features(sample))
        self.network = self.seeded(lambda: Head(sample.shape[1], attention=True))
        options = {"lr": self.recipe.rate, "weight_decay": self.recipe.weight_decay}
        self.optimiser = torch.optim.Adam(self.network.parameters(), fused=True, **options)  # type: ignore[arg-type]
        self.bags, self.values = bags_of(self.lesson.train)

    def trained(self) -> Head:
        head = self.network.for_raw(self.mean, self.spread)
        if self.eraser is not None:
            head.fold_in(self.eraser)
        return head

    def _features(self, embeddings: Array) -> Array:
        return embeddings if self.eraser is None else embeddings @ self.eraser

    def answers(self) -> Callable[[Array], tuple[Array, Array]]:
        return self.trained().answers

    def losses(self, epoch: int, rng: Generator) -> Iterator[Tensor]:
        rows = self.lesson.train.index.to_numpy()
        weights = self.weights(self.lesson.train.iloc[[bag[0] for bag in self.bags]])
        for batch in batches(len(self.bags), self.recipe.batch, rng):
            raw = self.read(rows[np.concatenate([self.bags[n] for n in batch])])
            embeddings = torch.from_numpy((self._features(raw) - self.mean) / self.spread)
            sizes = [len(self.bags[n]) for n in batch]
            each = self._bag_losses(embeddings, sizes, torch.from_numpy(self.values[batch]))
            yield self.descend((each * torch.from_numpy(weights[batch])).mean())

    def judged(self) -> tuple[Array, Array]:
        scored = self.score(self.lesson.validation)
        logits, attention = scored[["logit", "attention"]].to_numpy().T
        bags, values = bags_of(scored)
        return np.array([softmax(attention[bag]) @ logits[bag] for bag in bags]), values

    def _bag_losses(self, embeddings: Tensor, sizes: list[int], values: Tensor) -> Tensor:
        def by_bag(layer: nn.Module) -> Tensor:
            return nn.utils.rnn.pad_sequence(layer(embeddings)[:, 0].split(sizes), True, -1e9)

        logits, attention = by_bag(self.network.linear), by_bag(self.network.gate)
        whole = cross_entropy((attention.softmax(1) * logits).sum(1), values, reduction="none")
        return whole + (1 - values) * softplus(logits).sum(1) / torch.tensor(sizes)


def bags_of(table: pd.DataFrame) -> tuple[list[Array], Array]:
    """The places of the patches that each value was given to together, and those values."""
    scope = table["source"].str.split().str[0]
    section = table["section"].where(scope != "slide", 0)
    patch = table.index.where(scope == "patch", -1)
    keys = [table["slide"], table["train"], section, patch]
    bags = groups(table.groupby(keys, sort=False).ngroup().to_numpy())
    return bags, table["train"].to_numpy(np.float32)[[bag[0] for bag in bags]]
