"""How well teaching and suspects do, beside the plain way.

python benchmarks/curation.py proposals COHORT    AUC on other patients after 20 ratings
python benchmarks/curation.py flips COHORT        the share of flipped labels among the suspects
"""

from pathlib import Path

import numpy as np
import pandas as pd
import typer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import napari_ibd as ibd
from napari_ibd.core.values import silent
from napari_ibd.training.suspects import doubts, labelled_patches
from napari_ibd.training.teaching.fit import Belief, Rows, moments, most_useful

RATINGS, TESTED = 20, 0.3
FLIPPED, LOOKED_AT = 0.1, 0.15

app = typer.Typer(add_completion=False)


@app.command()
def proposals(cohort: Path, finding: str = "neoplastic", first: int = 0, seeds: int = 20) -> None:
    """The cohort's labels stand in for the rater, who begins with no rating at all."""
    table, features = embedded(cohort, finding)
    everyone = Rows(features, np.zeros(len(table), "f4"), table["train"].to_numpy("f4"))
    figures = []
    for rng in map(np.random.default_rng, range(first, first + seeds)):
        tested = some_patients(table, TESTED, rng)
        pool, test = everyone[~tested], everyone[tested]
        prior, picks = Belief.prior(moments(pool.features)), at_random(pool, rng)
        baseline = plain().fit(picks.features, picks.values)
        scores = {
            "proposed": test.logits(proposed(prior, pool)),
            "random, same fit": test.logits(prior.fit(picks)),
            "random, plain fit": baseline.decision_function(test.features),
        }
        figures.append({name: roc_auc_score(test.values, s) for name, s in scores.items()})
    show(figures)


@app.command()
def flips(cohort: Path, finding: str = "neoplastic", first: int = 0, seeds: int = 20) -> None:
    """A tenth of the images, or of the patients, get the wrong label."""
    table, features = embedded(cohort, finding)
    figures = []
    for rng in map(np.random.default_rng, range(first, first + seeds)):
        images = rng.permutation(len(table)) < FLIPPED * len(table)
        found = {}
        for name, wrong in {
            "images": images,
            "patients": some_patients(table, FLIPPED, rng),
        }.items():
            noisy = table.assign(train=table["train"].where(~wrong, 1 - table["train"]))
            found[f"{name}, suspects"] = share_found(doubts(noisy, features.__getitem__), wrong)
            found[f"{name}, plain"] = share_found(plain_doubts(noisy, features), wrong)
        figures.append(found)
    show(figures)


def embedded(cohort, finding):
    table, stack, _ = labelled_patches(ibd.read_cohort(cohort, [finding]), None, None, silent)
    return table.reset_index(drop=True), stack[table.index]


def some_patients(table, share, rng):
    patients = np.sort(table["patient"].unique())
    chosen = rng.choice(patients, round(share * len(patients)), replace=False)
    return table["patient"].isin(chosen).to_numpy()


def proposed(prior, pool):
    weights, unrated = prior.weights, np.ones(len(pool), bool)
    for _ in range(RATINGS):
        unrated[most_useful(pool, weights, unrated)] = False
        weights = prior.fit(pool[~unrated])
    return weights


def at_random(pool, rng):
    """Drawn again until they hold a yes and a no, which favours the baseline."""
    picks = pool[rng.choice(len(pool), RATINGS, replace=False)]
    return picks if np.ptp(picks.values) else at_random(pool, rng)


def plain():
    return make_pipeline(StandardScaler(), LogisticRegression(alpha=10, max_iter=2000))


def plain_doubts(table, features):
    values, folds = table["train"].to_numpy(), GroupKFold(5).split(table, groups=table["patient"])
    logits = cross_val_predict(plain(), features, values, cv=folds, method="decision_function")
    return np.where(values == 1, -logits, logits)


def share_found(doubt, wrong):
    return wrong[np.argsort(-doubt)[: round(LOOKED_AT * len(doubt))]].sum() / wrong.sum()


def show(figures):
    print(pd.DataFrame(figures).agg(["mean", "std", "min", "median", "max"]).T.round(3))


if __name__ == "__main__":
    app()
