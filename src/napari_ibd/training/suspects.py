"""The labels that are most likely wrong."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from napari_ibd.core.errors import CohortError
from napari_ibd.core.geometry import Frame
from napari_ibd.core.values import Array, Progress, Reporter, silent
from napari_ibd.inference.aggregation import probability
from napari_ibd.models.config import Feed
from napari_ibd.models.devices import choose_device
from napari_ibd.study.cohort.cohort import Cohort
from napari_ibd.study.cohort.read import CohortSource, read_cohort
from napari_ibd.training.cache import Stack
from napari_ibd.training.embeddings import embed
from napari_ibd.training.examples import cut_examples
from napari_ibd.training.heads import fit_linear
from napari_ibd.training.recipes import make_recipe
from napari_ibd.training.teaching.fit import on_one_core
from napari_ibd.training.train import base_model, labelled

COLUMNS = ["slide", "section", "label", "doubt", "x", "y", "size", "fingerprint"]
FOLDS = 5
PENALTY = 300
"""Ten times the recipe's own: a head that is free enough learns the wrong labels too."""
MOST_TO_LEARN = 50_000


def suspects(
    cohort: CohortSource,
    finding: str,
    *,
    encoder: str | None = None,
    device: str | None = None,
    progress: Reporter = silent,
) -> pd.DataFrame:
    """Each patch with a label that it inherits, the most doubtful first.

    `doubt` is the probability of the other answer, by a head that never saw the patient.
    A ready-cut image has no `x`, `y` or `size`.
    """
    cohort = read_cohort(cohort, [finding], progress=progress)
    table, embeddings, feed = labelled_patches(cohort, encoder, device, progress)
    table["doubt"] = doubts(table, embeddings.__getitem__, progress)
    table = table[table["source"] != "patch rating"]
    ranked = table.sort_values("doubt", ascending=False, kind="stable", ignore_index=True)
    return _placed(ranked.assign(label=ranked["train"] == 1), cohort, feed)[COLUMNS]


def labelled_patches(
    cohort: Cohort, encoder: str | None, device: str | None, progress: Reporter
) -> tuple[pd.DataFrame, Stack, Feed]:
    """Those that train the cohort's one finding, indexed by row of the embeddings."""
    where, cohort = choose_device(device), labelled(cohort)
    [finding] = cohort.findings
    base = base_model(make_recipe("linear", {"encoder": encoder}), cohort)
    examples = cut_examples(cohort, base.config.feed, progress)
    table = examples.tables[finding].dropna(subset="train")
    _check(table, cohort)
    return table, embed(examples.pixels, base, where, progress), base.config.feed


def doubts(
    table: pd.DataFrame, read: Callable[[Array], Array], progress: Reporter = silent
) -> Array:
    """For a table of `patient` and `train`, whose index `read` turns into embeddings.

    Yes and no are not weighted to count alike, as they are in `train`: doubt is a probability.
    """
    rows, values, folds = table.index.to_numpy(), table["train"].to_numpy(), _folds(table)
    logits = np.zeros(len(table))
    for done, fold in enumerate(numbers := np.unique(folds), 1):
        learn = _sample(np.flatnonzero(folds != fold), values)
        with on_one_core():
            head = fit_linear(read(rows[learn]), values[learn], np.ones(len(learn)), PENALTY)
        test = np.flatnonzero(folds == fold)
        for part in np.array_split(test, len(test) // MOST_TO_LEARN + 1):
            logits[part] = head.answers(read(rows[part]))[0]
        progress(Progress("Checking labels", done, len(numbers)))
    return probability(np.where(values == 1, -logits, logits))


def _folds(table: pd.DataFrame) -> Array:
    """Patients are dealt in order of their share of yes, so no fold takes all of yes or of no."""
    order = table.groupby("patient")["train"].mean().rank(method="first")
    return np.asarray(table["patient"].map(order), int) % FOLDS


def _sample(rows: Array, values: Array) -> Array:
    """As many as there is memory for, with yes and no in their own shares."""
    step = len(rows) // MOST_TO_LEARN + 1
    return np.sort(np.concatenate([rows[values[rows] == value][::step] for value in (0, 1)]))


def _check(table: pd.DataFrame, cohort: Cohort) -> None:
    yes, no = (table["patient"][table["train"] == value].nunique() for value in (1, 0))
    if min(yes, no) < 2:
        raise CohortError(
            f"{cohort.source}: too few patients to check the labels of {cohort.findings[0]}, with "
            f"{yes} who have a yes and {no} who have a no. Each patient is judged by the others, "
            "so label at least 2 of each."
        )


def _placed(table: pd.DataFrame, cohort: Cohort, feed: Feed) -> pd.DataFrame:
    fingerprints = {slide.name: slide.fingerprint for slide in cohort.slides}
    sizes = {s.name: feed.grid(Frame(1, 1, s.mpp)).size for s in cohort.slides if s.kind == "slide"}
    size = table["slide"].map(sizes).astype("Int64")
    place = {axis: table[axis].astype("Int64").where(size.notna()) for axis in "xy"}
    return table.assign(**place, size=size, fingerprint=table["slide"].map(fingerprints))
