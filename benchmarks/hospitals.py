"""The audit, its remedies and the guard, on colon images from two simulated hospitals.

    python benchmarks/hospitals.py remedy FOLDER...
    python benchmarks/hospitals.py random FOLDER
    python benchmarks/hospitals.py reversed FOLDER...
    python benchmarks/hospitals.py guard FOLDER [SLIDE]...

A folder holds two cohorts of EBHI-Seg's images, with the finding `neoplastic`: `one.csv` as they
are, and `two.csv` with a `hospital`, East or West. docs/audit.md says how West is made.
"""

from dataclasses import replace
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from sklearn.metrics import roc_auc_score

import napari_ibd as ibd
from napari_ibd.core.values import silent
from napari_ibd.models.devices import choose_device
from napari_ibd.training.audit.design import Design
from napari_ibd.training.audit.transfer import predict
from napari_ibd.training.examples import cut_examples
from napari_ibd.training.fits import Fitter
from napari_ibd.training.folds import Fold
from napari_ibd.training.recipes import LinearRecipe
from napari_ibd.training.train import base_model

FINDING = "neoplastic"
SEEDS = range(1, 6)
GIVES_AWAY = 0.95

app = typer.Typer(help=__doc__)


@app.command()
def remedy(folders: list[Path]) -> None:
    """The probe and AUC, untreated and erased. The seeds take the folders in turn."""
    tables = [
        ibd.audit(folder / "two.csv", FINDING, treatments=["erase"], seed=seed).figures
        for seed, folder in zip(SEEDS, cycle(folders), strict=False)
    ]
    figures = pd.concat(tables).groupby("treatment", sort=False)[["hospital_probe", "auc_within"]]
    print(figures.agg(["mean", "min", "max"]).round(3))


@app.command()
def random(folder: Path) -> None:
    """The verdict where each patient's hospital is drawn by lot."""
    cohort = ibd.read_cohort(folder / "one.csv")
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        lots = {slide.patient: str(rng.choice(["East", "West"])) for slide in cohort.slides}
        slides = [replace(slide, hospital=lots[slide.patient]) for slide in cohort.slides]
        found = ibd.audit(replace(cohort, slides=slides), FINDING, treatments=["none"], seed=seed)
        print(seed, *found.verdict)


@app.command("reversed")
def reversed_(folders: list[Path]) -> None:
    """AUC after training where the hospital gives the label away, on the other half of patients."""
    seeded = zip(cycle(folders), SEEDS, strict=False)
    rows = [row for folder, seed in seeded for row in reversed_aucs(folder, seed)]
    means = pd.DataFrame(rows).groupby("remedy", sort=False).mean()
    home, away = means.loc["none", ["as trained", "reversed"]]
    print(means.assign(recovered=(means["reversed"] - away) / (home - away)).round(3))


def reversed_aucs(folder: Path, seed: int):
    cohort, device = ibd.read_cohort(folder / "two.csv"), choose_device()
    base = base_model(LinearRecipe(), cohort)
    examples = cut_examples(cohort, base.config.feed)
    table = examples.tables[FINDING]
    halves = Design(table, seed).halves
    for remedies in ((), ("balance",), ("erase",)):
        recipe = LinearRecipe(remedies=remedies, guard=False)
        fitter = Fitter.of(recipe, base, examples, device, 0, silent)
        for train, test in (halves, halves[::-1]):
            learned = skewed(table[table["patient"].isin(train)], "East", seed)
            both = pd.concat([learned, table[table["patient"].isin(test)]])
            fold = Fold(1, train, test=test)
            scored = predict(replace(fitter, tables={FINDING: both}), [fold], silent)
            parts = {"as trained": skewed(scored, "East", seed)}
            parts |= {"reversed": skewed(scored, "West", seed)}
            parts |= dict(list(scored.groupby("hospital")))
            aucs = {name: roc_auc_score(t["train"], t["logit"]) for name, t in parts.items()}
            yield {"remedy": "".join(remedies) or "none"} | aucs


def skewed(table: pd.DataFrame, yes_at: str, seed: int) -> pd.DataFrame:
    """Most images that are yes come from that hospital, and as many that are no from the other."""
    kept = []
    for value, images in table.groupby("train"):
        usual = (images["hospital"] == yes_at) == bool(value)
        few = round(usual.sum() * (1 - GIVES_AWAY) / GIVES_AWAY)
        kept += [images[usual], images[~usual].sample(few, random_state=seed)]
    return pd.concat(kept)


@app.command()
def guard(folder: Path, slides: Annotated[list[Path] | None, typer.Argument()] = None) -> None:
    """The share flagged: of new patients, of each slide, and of West under an East model."""
    with TemporaryDirectory() as out:
        model = ibd.train(folder / "one.csv", "linear", out=out)
        tested = pd.read_csv(Path(out, "predictions.csv"))
    print(f"new patients: {tested['unfamiliar'].mean():.3f}")
    print(
        tested.groupby(tested["slide"].map(lambda name: Path(name).parent.name))["unfamiliar"]
        .mean()
        .round(3)
    )
    print(tested.groupby("section_truth")["unfamiliar"].mean().round(3))
    for slide in slides or ():
        result = ibd.predict(slide, [model], cam=False)
        scored = result.patches.dropna(subset=f"p_{FINDING}")["unfamiliar"]
        print(f"{slide.name}: {scored.sum()} of {len(scored)}.", result.describe(), *result.notes)
    cohort = ibd.read_cohort(folder / "two.csv")
    east, west = (
        replace(cohort, slides=[slide for slide in cohort.slides if slide.hospital == hospital])
        for hospital in ("East", "West")
    )
    flagged = ibd.evaluate(west, ibd.train(east, "linear", folds=0))[FINDING]["unfamiliar"]
    print(f"West under an East model: {flagged} of {len(west.slides)}")


if __name__ == "__main__":
    app()
