"""One network learning one finding, and the loop over epochs that three recipes share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator
from torch import Tensor, nn

from napari_ibd.core.errors import ModelError
from napari_ibd.core.files import whole
from napari_ibd.core.values import Array
from napari_ibd.models.model import Model
from napari_ibd.models.network import Device
from napari_ibd.training.cache import Stack
from napari_ibd.training.recipes import Descent, Recipe
from napari_ibd.training.remedies import balanced
from napari_ibd.training.streams import Tick, cores

_global_generator = Lock()


@dataclass(frozen=True, eq=False)
class Lesson:
    """What one fit learns from. The tables are indexed by row of `inputs`."""

    inputs: Stack
    train: pd.DataFrame
    validation: pd.DataFrame
    """Empty for the final fit, which keeps its last epoch."""
    epochs: int
    seed: tuple[int, ...]
    checkpoint: Path

    @property
    def work(self) -> int:
        """In patches read, at most."""
        return self.epochs * (len(self.train) + len(self.validation))


@dataclass
class Course:
    """How a fit went."""

    history: list[dict[str, float]] = field(default_factory=list)
    kept: int = 0
    """The epoch, from 1, whose weights are kept."""


class Learner[R: Recipe](ABC):
    """Its randomness is all its own, so fits repeat even when they run side by side."""

    def __init__(self, recipe: R, base: Model, lesson: Lesson, device: Device, tick: Tick) -> None:
        """`base` is the untrained model, or the encoder."""
        self.recipe, self.base, self.lesson = recipe, base, lesson
        self.device, self.tick = device, tick

    @abstractmethod
    def fit(self) -> Course: ...

    @abstractmethod
    def trained(self) -> Any:
        """The network, or the head for raw embeddings, as it is now."""

    @abstractmethod
    def answers(self) -> Callable[[Array], tuple[Array, Array]]:
        """From a batch of inputs to logits and attention."""

    def score(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with `logit` and `attention`."""
        rows, size = table.index.to_numpy(), 8 if self.device.name == "cpu" else 32
        groups = [rows[start : start + size] for start in range(0, len(rows), size)]
        parts = list(map(self.answers(), self.read_each(groups)))
        logit, attention = np.concatenate(parts, axis=1) if parts else ([], [])
        return table.assign(logit=logit, attention=attention)

    def weights(self, table: pd.DataFrame) -> Array:
        values = table["train"].to_numpy()
        if self.recipe.compares_hospitals:
            return balanced(values, table["hospital"].to_numpy())
        return (
            balanced(values)
            if getattr(self.recipe, "balance", True)
            else np.ones(len(values), "f4")
        )

    def read(self, rows: Array) -> Array:
        self.tick(len(rows))
        return self.lesson.inputs[rows]

    def read_each(self, groups: Iterable[Array]) -> Iterator[Array]:
        """While a GPU computes, the cores read ahead."""
        if self.device.name == "cpu":
            yield from map(self.read, groups)
        else:
            with ThreadPoolExecutor(cores()) as pool:
                yield from pool.map(self.read, groups, buffersize=cores())


class Descender[R: Descent](Learner[R]):
    """Learns by gradient descent. After each epoch it leaves a checkpoint to resume from."""

    network: Any
    optimiser: torch.optim.Optimizer

    @abstractmethod
    def start(self) -> None:
        """Set `network` and `optimiser`."""

    @abstractmethod
    def losses(self, epoch: int, rng: Generator) -> Iterator[Tensor]:
        """Descend on each batch of one epoch."""

    def descend(self, loss: Tensor) -> Tensor:
        loss.backward()  # type: ignore[no-untyped-call]
        self.optimiser.step()
        self.optimiser.zero_grad()
        return loss.detach()

    def judged(self) -> tuple[Array, Array]:
        """The logits and the values of the validation patients."""
        scored = self.score(self.lesson.validation)
        return scored["logit"].to_numpy(), scored["train"].to_numpy()

    def fit(self) -> Course:
        course, best = self._resume()
        epochs, per_epoch = self.lesson.epochs, self.lesson.work // self.lesson.epochs
        self.tick(len(course.history) * per_epoch)
        while len(course.history) < min(epochs, course.kept + self.recipe.patience):
            course.history.append(self._epoch(len(course.history) + 1))
            course.kept = self._best(course.history)
            if course.kept == len(course.history):
                best = deepcopy(self.network.state_dict())
            self._save(course, best)
        self.tick((epochs - len(course.history)) * per_epoch)
        self.network.load_state_dict(best)
        return course

    def seeded[T: nn.Module](self, build: Callable[[], T]) -> T:
        """Torch draws first weights from one generator that all threads share."""
        with _global_generator, torch.random.fork_rng(devices=[]):
            seed = np.random.default_rng(self.lesson.seed).integers(2**63)
            torch.default_generator.manual_seed(int(seed))
            return build()

    def _epoch(self, epoch: int) -> dict[str, float]:
        self.network.train()
        decays = (epoch - 1) // self.recipe.decay_every
        self.optimiser.param_groups[0]["lr"] = self.recipe.rate * self.recipe.decay**decays
        total, steps = torch.zeros(()), 0
        for loss in self.losses(epoch, np.random.default_rng([*self.lesson.seed, epoch])):
            total, steps = loss + total, steps + 1
        if not total.isfinite():
            raise ModelError(f"{self.recipe.name}: training diverged. Set a lower rate.")
        return {"epoch": epoch, "train_loss": total.item() / steps} | self._validate()

    def _validate(self) -> dict[str, float]:
        if self.lesson.validation.empty:
            return {}
        logits, truth = self.judged()
        return {
            "validation_loss": float(np.mean(np.logaddexp(0, logits) - truth * logits)),
            "validation_accuracy": float(np.mean((logits > 0) == truth)),
        }

    def _best(self, history: list[dict[str, float]]) -> int:
        def shortfall(epoch: dict[str, float]) -> tuple[float, float]:
            accuracy = epoch["validation_accuracy"] * (self.recipe.keep == "accuracy")
            return -accuracy, epoch["validation_loss"]

        best = history[-1] if self.lesson.validation.empty else min(history, key=shortfall)
        return int(best["epoch"])

    def _save(self, course: Course, best: dict[str, Tensor]) -> None:
        states = {"network": self.network.state_dict(), "optimiser": self.optimiser.state_dict()}
        # In memory first, as torch hides the cause when its own write fails.
        torch.save(states | {"course": vars(course), "best": best}, content := BytesIO())
        with whole(self.lesson.checkpoint) as draft:
            draft.write_bytes(content.getbuffer())

    def _resume(self) -> tuple[Course, dict[str, Tensor]]:
        self.start()
        if not self.lesson.checkpoint.exists():
            return Course(), {}
        saved = torch.load(self.lesson.checkpoint, "cpu", weights_only=True)
        self.network.load_state_dict(saved["network"])
        self.optimiser.load_state_dict(saved["optimiser"])
        return Course(**saved["course"]), saved["best"]


def batches(count: int, size: int, rng: Generator) -> list[Array]:
    """The numbers up to `count`, shuffled."""
    return np.split(rng.permutation(count), range(size, count, size))
