"""How well teaching and suspects do, beside the plain way, and how quick a click is.

python benchmarks/curation.py proposals COHORT    AUC on other patients after 20 ratings
python benchmarks/curation.py flips COHORT        the share of flipped labels among the suspects
python benchmarks/curation.py clicks SLIDE        from a rating to new scores, in a large study
"""

import os
from copy import copy
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory
from time import perf_counter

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
from napari_ibd.study.database import RESULTS
from napari_ibd.study.ratings import Target
from napari_ibd.training.suspects import doubts, labelled_patches
from napari_ibd.training.teaching.fit import Belief, Rows, moments, most_useful
from napari_ibd.training.teaching.teacher import Teacher

RATINGS, TESTED = 20, 0.3
FLIPPED, LOOKED_AT = 0.1, 0.15
CLICKS = 40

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


@app.command()
def clicks(slide: Path, slides: int = 1000, each: int = 100) -> None:
    """The study holds one slide many times over, each time with other patches rated."""
    with TemporaryDirectory() as folder:
        study = ibd.open_study(folder)
        opened = study.add(slide)
        fill(study, opened, slides, each)
        time_clicks(loaded(study, opened), opened)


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


def fill(study, slide, slides, each):
    """Patches with more nuclei than most are rated yes."""
    patches = ibd.predict(slide, study=study).scores[0].patches
    Teacher(study, "dense").embed(slide)
    cellularity, boxes = patches.table["cellularity"], patches.boxes()
    dense, rng = cellularity > cellularity[patches.kept].quantile(0.7), np.random.default_rng(0)
    for number in range(slides):
        twin = twin_of(slide, f"twin-{number}", study) if number else slide
        study.record([
            Target(twin.fingerprint, boxes[n]).rating(finding="dense", value=dense[n], rater="A")
            for n in rng.choice(patches.kept, each, replace=False)
        ])  # fmt: skip


def twin_of(slide, name, study):
    twin, stored = copy(slide), study.folder / RESULTS
    twin.fingerprint = name
    study.register.add(twin)
    copytree(stored / slide.fingerprint, stored / name, copy_function=os.link)
    ibd.predict(twin, study=study)
    return twin


def loaded(study, slide):
    start, teacher = perf_counter(), Teacher(study, "dense")
    teacher.embed(slide)
    teacher.refit()
    print(f"{sum(teacher.counts)} ratings loaded in {perf_counter() - start:.0f} s")
    print(teacher.quality())
    return teacher


def time_clicks(teacher, slide):
    """In milliseconds."""
    figures, scores = [], teacher.scores(slide)
    for click in range(CLICKS):
        patch = scores.patches.table.loc[teacher.propose(slide), ["x", "y", "size"]]
        teacher.study.rate(slide, finding="dense", value=click % 2 == 0, rater="A", patch=patch)
        times = [perf_counter()]
        teacher.refit(slide.fingerprint)
        scores = teacher.scores(slide)
        times.append(perf_counter())
        teacher.quality()
        times.append(perf_counter())
        teacher.propose(slide)
        times.append(perf_counter())
        steps = ("refit and scores", "quality", "propose")
        figures.append(dict(zip(steps, 1000 * np.diff(times), strict=True)))
    show(figures)


def show(figures):
    print(pd.DataFrame(figures).agg(["mean", "std", "min", "median", "max"]).T.round(3))


if __name__ == "__main__":
    app()
