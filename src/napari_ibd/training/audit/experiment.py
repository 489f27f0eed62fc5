"""One cohort under one treatment after another."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import nan

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from napari_ibd.core.values import Array, Progress, Reporter
from napari_ibd.models.model import Model
from napari_ibd.models.network import Device
from napari_ibd.study.cohort.cohort import Cohort
from napari_ibd.training.audit.design import Design
from napari_ibd.training.audit.probe import probe
from napari_ibd.training.audit.transfer import predict, transfer
from napari_ibd.training.audit.treatments import NONE, TREATMENTS
from napari_ibd.training.cache import Stack, picked
from napari_ibd.training.embeddings import embed
from napari_ibd.training.examples import Examples, cut_examples
from napari_ibd.training.fits import Fitter
from napari_ibd.training.folds import Fold
from napari_ibd.training.heads import eraser
from napari_ibd.training.recipes import Recipe
from napari_ibd.training.teaching.fit import on_one_core

MOST_PATCHES = 3000
"""For frozen embeddings, so that any cohort takes minutes."""

type Group = tuple[Array, pd.DataFrame]
"""Embeddings, and their patches."""


@dataclass(frozen=True, eq=False)
class Experiment:
    cohort: Cohort
    """With one finding."""
    recipe: Recipe
    """Untreated."""
    base: Model
    stain: str
    device: Device
    seed: int
    progress: Reporter

    @cached_property
    def examples(self) -> Examples:
        return self._cut(self.base, self.progress)

    @cached_property
    def design(self) -> Design:
        [table] = self.examples.tables.values()
        return Design(table, self.seed)

    def run(self, name: str) -> tuple[dict[str, float], pd.DataFrame]:
        """A treatment's probes, and its `transfer` table."""
        treatment, design, base = TREATMENTS[name], self.design, self.base

        def progress(step: Progress) -> None:
            self.progress(replace(step, stage=f"{step.stage} ({name})"))

        recipe = self.recipe.model_copy(update={"remedies": treatment.remedies})
        if treatment.normalises:
            feed = base.config.feed.model_copy(update={"stain": self.stain})
            base = replace(base, config=base.config.model_copy(update={"feed": feed}))
        examples = self._cut(base, progress) if treatment.normalises else self.examples
        everywhere = tuple(design.hospitals)
        sources = [everywhere, *(tuple(h for h in everywhere if h != out) for out in everywhere)]
        sources += [(hospital,) for hospital in everywhere] * (name == NONE)
        fitter = Fitter.of(recipe, base, examples, self.device, self.seed, progress)
        with on_one_core():
            table = transfer(fitter, design, sources, progress)
            embeddings = embed(examples.pixels, base, self.device, progress, recipe.variations)
            probes = probe(self.groups(embeddings, erased="erase" in recipe.remedies), self.seed)
        if not recipe.frozen:
            probes["network"] = self._fine_tuned_probe(fitter, progress)
        return probes, table

    def groups(self, embeddings: Stack, *, erased: bool) -> list[Group]:
        """What the probe sees. In halves where there are enough patients, as erasing needs them."""
        design = self.design
        if erased:
            halves = design.probed_halves * design.erasable
            return [(self.erased(embeddings, half, n), half) for n, half in enumerate(halves)]
        wholes = design.probed_halves or [design.probed]
        return [(embeddings[patches.index], patches) for patches in wholes if len(patches)]

    def erased(self, embeddings: Stack, patches: pd.DataFrame, half: int) -> Array:
        """Patches of one half, under an erasure that was fitted on the other."""
        others = self.design.patches
        others = others[others["patient"].isin(self.design.halves[1 - half])]
        return np.asarray(embeddings[patches.index] @ eraser(embeddings[others.index], others))

    def _fine_tuned_probe(self, fitter: Fitter, progress: Reporter) -> float:
        """As in the paper: a whole network learns the hospital. One for each against the rest."""
        probed, (first, second) = self.design.probed, self.design.halves
        names = sorted(probed["hospital"].unique())
        if not self.design.probed_halves or "balance" in fitter.recipe.remedies:
            return nan
        tables = {
            name: probed.assign(finding=name, train=(probed["hospital"] == name).astype(float))
            for name in names[len(names) == 2 :]
        }
        folds = [Fold(1, first, test=second), Fold(2, second, test=first)]
        logits = predict(replace(fitter, tables=tables), folds, progress)
        logits = logits.pivot(columns="finding", values="logit").reindex(
            columns=names, fill_value=0
        )
        return float(
            balanced_accuracy_score(probed["hospital"], logits.idxmax(axis=1)[probed.index])
        )

    def _cut(self, base: Model, progress: Reporter) -> Examples:
        """Too many patches are thinned, first where a patient has most."""
        examples = cut_examples(self.cohort, base.config.feed, progress)
        [(finding, table)] = examples.tables.items()
        table, pixels = table.dropna(subset="train"), examples.pixels
        if self.recipe.frozen and len(table) > MOST_PATCHES:
            turn = table.sample(frac=1, random_state=0).groupby(["patient", "train"]).cumcount()
            table = table.loc[turn.nsmallest(MOST_PATCHES).index].sort_index()
            table, pixels = table.reset_index(drop=True), picked(pixels, table.index.tolist())
        return Examples(examples.feed, pixels, {finding: table})
