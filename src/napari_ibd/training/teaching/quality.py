"""How well a fit does on tissue that it did not learn from."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from napari_ibd.core.values import Array
from napari_ibd.core.words import counted
from napari_ibd.training.teaching.fit import Belief, Rows
from napari_ibd.training.teaching.lessons import Lessons

FOLDS = 5
FEWEST = 3
"""Of yes, and of no, for a figure to be given."""
MOST = 4000
TOO_FEW = (
    "There are too few ratings to say how well it does: "
    "rate yes and no on more slides or fragments."
)


def describe(lessons: Lessons, seen: Collection[str]) -> str:
    """`seen` are the slides that a base model was trained on, which can be no test."""
    places, rows = _sample(lessons)
    fresh = ~places["slide"].isin(seen).to_numpy()
    # Serial sections repeat their fragments, so only one section of a slide can take part.
    busiest = places.groupby("slide")["section"].transform(lambda numbers: numbers.mode().iloc[0])
    levels = {
        "slide": places.groupby("slide").ngroup(),
        "fragment": places[places["section"] == busiest].groupby(["slide", "fragment"]).ngroup(),
    }
    for level, groups in levels.items():
        part, group = groups.index.to_numpy(), groups.to_numpy()
        logits = _held_out(lessons.prior(), rows[part], group % FOLDS)
        tested = ~np.isnan(logits) & fresh[part]
        truth = rows.values[part][tested] == 1
        if min(truth.sum(), (~truth).sum()) >= FEWEST:
            return _sentence(counted(len(set(group[tested])), level), truth, logits[tested])
    return TOO_FEW


def _sample(lessons: Lessons) -> tuple[pd.DataFrame, Rows]:
    """Every rating, or `MOST` of them."""
    every, rows = lessons.all(), lessons.rows()
    places = pd.DataFrame(
        np.vstack([x.places[:, 2:] for x in every]), None, ["section", "fragment"]
    )
    places["slide"] = np.repeat([x.entry.fingerprint for x in every], [len(x.rows) for x in every])
    some = np.sort(np.random.default_rng(0).permutation(len(rows))[:MOST])
    return places.iloc[some].reset_index(drop=True), rows[some]


def _held_out(prior: Belief, rows: Rows, folds: Array) -> Array:
    """NaN in a fold that leaves no yes, or no no, to learn from."""
    logits = np.full(len(rows), np.nan)
    for test in folds == np.unique(folds)[:, None]:
        if len(np.unique(rows.values[~test])) == 2:
            logits[test] = rows[test].logits(prior.fit(rows[~test]))
    return logits


def _sentence(where: str, truth: Array, logits: Array) -> str:
    yes, no = logits[truth] > 0, logits[~truth] <= 0
    return (
        f"On {where} that it did not learn from, it agrees with {yes.sum()} of {len(yes)} yes and "
        f"{no.sum()} of {len(no)} no ratings (AUC {roc_auc_score(truth, logits):.2f})."
    )
