"""How well a fit does on tissue that it did not learn from."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from napari_ibd.core.values import Array
from napari_ibd.study.cohort.cohort import counted
from napari_ibd.training.teaching.fit import Belief, Rows
from napari_ibd.training.teaching.sheet import Lesson

FOLDS = 5
FEWEST = 3
"""Of yes, and of no, for a figure to be given."""
MOST = 4000
TOO_FEW = (
    "Too few ratings to say how well it does: rate yes and no on more slides or fragments, "
    f"at least {FEWEST} of each."
)


def describe(lessons: Sequence[Lesson], prior: Belief) -> str:
    rows = Rows.joined([lesson.rows for lesson in lessons])
    slides = np.repeat(np.arange(len(lessons)), [len(lesson.rows) for lesson in lessons])
    fragments = np.concatenate([lesson.fragments for lesson in lessons])
    some = np.arange(0, len(rows), len(rows) // MOST + 1)
    levels = {"slide": slides, "fragment": fragments * len(lessons) + slides}
    rows = rows[some]
    for level, groups in levels.items():
        logits = np.full(len(rows), np.nan)
        for test in _tests(groups[some], rows.values):
            logits[test] = prior.after(rows[~test]).logits(rows[test])
        tested = ~np.isnan(logits)
        truth, logits = rows.values[tested] == 1, logits[tested]
        if min(truth.sum(), (~truth).sum()) >= FEWEST:
            where = counted(len(np.unique(groups[some][tested])), level)
            return (
                f"On {where} that it did not learn from, it agrees with {(logits[truth] > 0).sum()} "
                f"of {truth.sum()} yes and {(logits[~truth] <= 0).sum()} of {(~truth).sum()} no "
                f"ratings (AUC {roc_auc_score(truth, logits):.2f})."
            )
    return TOO_FEW


def _tests(groups: Array, values: Array) -> Iterator[Array]:
    """Folds of whole groups, each of which leaves a yes and a no to learn from."""
    folds = pd.factorize(groups)[0] % FOLDS
    for fold in np.unique(folds):
        if len(np.unique(values[folds != fold])) == 2:
            yield folds == fold
