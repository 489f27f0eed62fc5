"""Fitting a recipe for every finding and fold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from hashlib import sha256
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_ibd.core.errors import ModelError
from napari_ibd.core.values import Array, Reporter
from napari_ibd.models.model import Model
from napari_ibd.models.network import Device, joined
from napari_ibd.models.split import is_out_of_memory
from napari_ibd.training.cache import BLOCK, Stack, cache_path
from napari_ibd.training.embeddings import embed
from napari_ibd.training.examples import Examples
from napari_ibd.training.folds import Fold
from napari_ibd.training.guard import sample_of, summarise
from napari_ibd.training.heads import AttentionLearner, LinearLearner
from napari_ibd.training.learner import Course, Learner, Lesson
from napari_ibd.training.published import ResNet18Learner, SectionCNNLearner
from napari_ibd.training.recipes import Recipe
from napari_ibd.training.streams import Tick, cores, side_by_side

LEARNERS: dict[str, type[Learner[Any]]] = {
    "section-cnn": SectionCNNLearner,
    "resnet18": ResNet18Learner,
    "linear": LinearLearner,
    "attention": AttentionLearner,
}


@dataclass(frozen=True, eq=False)
class Fit:
    finding: str
    fold: int
    course: Course
    trained: Any
    """A network, or a head."""
    validation: pd.DataFrame
    """A predictions table, as is `test`."""
    test: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Fitter:
    recipe: Recipe
    base: Model
    inputs: Stack
    """Pixels or embeddings, as the recipe learns from."""
    tables: Mapping[str, pd.DataFrame]
    device: Device
    seed: int
    copies: int = 0
    """How many rows after a patch's embedding lies that of its changed copy. 0 for none."""

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        base: Model,
        examples: Examples,
        device: Device,
        seed: int,
        progress: Reporter,
    ) -> Fitter:
        """Embeds the patches for a frozen encoder, and a copy of each under any `variations`."""
        pixels, copies = examples.pixels, 0
        inputs = embed(pixels, base, device, progress) if recipe.frozen else pixels
        if recipe.frozen and recipe.variations:
            more = embed(pixels, base, device, progress, recipe.variations)
            inputs = Stack([*inputs.paths, *more.paths], [*inputs.counts, *more.counts], BLOCK)
            copies = sum(pixels.counts)
        return cls(recipe, base, inputs, examples.tables, device, seed, copies)

    def fit(
        self, folds: Sequence[Fold], epochs: Mapping[str, int], stage: str, progress: Reporter
    ) -> list[Fit]:
        """By finding, then fold."""
        jobs = [(f, fold, self._lesson(f, fold, epochs[f])) for f in self.tables for fold in folds]
        total = sum(lesson.work for *_, lesson in jobs)
        tasks = [partial(self._fit_one, *job) for job in jobs]
        try:
            return side_by_side(tasks, stage, total, progress, *self._streams(len(jobs)))
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            raise ModelError(
                f"{self.recipe.name}: training does not fit in the memory of {self.device.label}. "
                "Set a smaller batch or size."
            ) from error

    def embeddings(
        self, trained: Sequence[Any], rows: Iterable[int], tick: Tick
    ) -> Iterator[Array]:
        """Batches of what the guard sees of these rows under these networks or heads."""
        feed, frozen = self.base.config.feed, self.recipe.frozen
        runners = [] if frozen else [network.runner(feed, self.device) for network in trained]
        for batch in batched(rows, 1024 if frozen else 8, strict=False):
            tick(0)
            inputs = self.inputs[batch]
            yield inputs if frozen else joined([run(inputs, False) for run in runners])

    @cached_property
    def checkpoints(self) -> Path:
        """The same folder for the same run, and for no other."""
        tables = [pd.util.hash_pandas_object(t).to_numpy() for t in self.tables.values()]
        values = [sha256(table.tobytes()).hexdigest() for table in tables]
        inputs = [path.name for path in self.inputs.paths]
        return cache_path("runs", repr(self.recipe), self.seed, self.device.name, inputs, values)

    def _streams(self, jobs: int) -> tuple[int, int]:
        """How many fits run at once, and on how many cores each.

        A small network gains little from more cores, and crawls if another program takes one of
        them. A few more fits than cores all run at once, so that no core idles through the last.
        """
        if self.recipe.name == "resnet18" or not (self.device.name == "cpu" or self.recipe.frozen):
            return 1, cores()
        streams = jobs if jobs < 3 * cores() else cores()
        return streams, min(max(cores() // (2 * streams), 1), 4)

    def _lesson(self, finding: str, fold: Fold, epochs: int) -> Lesson:
        train, validation = (
            self._of(finding, patients).dropna(subset="train")
            for patients in (fold.train, fold.validation)
        )
        if self.copies:
            train = pd.concat([train, train.set_axis(train.index + self.copies)])
        seed = (self.seed, list(self.tables).index(finding), fold.number)
        name = cache_path("runs", seed, epochs, fold.train, fold.validation).name
        return Lesson(self.inputs, train, validation, epochs, seed, self.checkpoints / name)

    def _fit_one(self, finding: str, fold: Fold, lesson: Lesson, tick: Tick) -> Fit:
        learner = LEARNERS[self.recipe.name](self.recipe, self.base, lesson, self.device, tick)
        course = learner.fit()
        validation, test = (
            learner.score(self._of(finding, patients).assign(fold=fold.number, unfamiliar=False))
            for patients in (fold.validation, fold.test)
        )
        trained = learner.trained()
        if self.recipe.guard and len(test):
            sample = sample_of([self._of(finding, [*fold.train, *fold.validation])])
            summary = summarise(
                np.concatenate([*self.embeddings([trained], sample.index, tick)]), sample
            )
            distances = map(summary.distance, self.embeddings([trained], test.index, tick))
            test["unfamiliar"] = np.concatenate([*distances]) > 1
        return Fit(finding, fold.number, course, trained, validation, test)

    def _of(self, finding: str, patients: Sequence[str]) -> pd.DataFrame:
        table = self.tables[finding]
        return table[table["patient"].isin(patients)]
