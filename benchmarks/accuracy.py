"""How well the recipes and the demo's model do on patients they have not seen.

python benchmarks/accuracy.py demo       the shipped model, on synthetic slides
python benchmarks/accuracy.py focal      focal disease, on synthetic slides
python benchmarks/accuracy.py images FOLDER RECIPE [--shuffle SEED]      real colon images
"""

from pathlib import Path
from tempfile import gettempdir

import numpy as np
import pandas as pd
import typer

import napari_ibd as ibd
from napari_ibd.demo.cohort import FINDINGS, write_cohort
from napari_ibd.demo.lesions import read_lesions
from napari_ibd.demo.run import MODEL

SCRATCH = Path(gettempdir(), "napari-ibd-accuracy")
IMAGE_MPP = 1.15
"""Estimated from the width of crypts, as EBHI-Seg states none."""
RUNS = {
    "linear": {},
    "attention": {},
    "section-cnn": {"epochs": 10},
    "resnet18": {"epochs": 2, "split": 0.25, "settings": {"size": 224}},
}

app = typer.Typer(add_completion=False)


@app.command()
def demo(first: int = 100, count: int = 100, mpp: float = 4, model: Path = MODEL) -> None:
    """Section AUC, right calls, and how often Grad-CAM peaks in a lesion."""
    table, loaded = drawn(first, count, mpp=mpp), ibd.load_model(model)
    figures = ibd.evaluate(table, loaded)
    hits = {finding: [] for finding in FINDINGS}
    for name in pd.read_csv(table)["slide"]:
        result, lesions = (
            ibd.predict(table.parent / name, [loaded]),
            read_lesions(table.parent / name),
        )
        for finding in FINDINGS:
            if (mask := getattr(lesions, finding)).any():
                hits[finding].append(peaks_in(result.cam(finding), mask, lesions.mpp))
    for finding, found in hits.items():
        auc, right = figures[finding]["auc"], round(figures[finding]["accuracy"] * count)
        print(
            f"{finding:9} AUC {auc:.3f}, {right} of {count} calls right, "
            f"peak in a lesion in {sum(found)} of {len(found)}"
        )


@app.command()
def focal(first: int = 2000, count: int = 100, sensitivity: float | None = None) -> None:
    """Abnormal sections missed, where lesions cover from 5% to all of a section."""
    table = drawn(first, count, focal=True)
    for recipe in ("linear", "attention"):
        model = ibd.train(table, recipe, ["abnormal"], sensitivity=sensitivity)
        for rule, figures in model.config.training.metrics["abnormal"]["section"].items():
            missed = round((1 - figures["sensitivity"]["value"]) * figures["positive"])
            print(
                f"{recipe:10}{rule:10} misses {missed} of {figures['positive']}, specificity "
                f"{figures['specificity']['value']:.3f}, AUC {figures['auc']['mean']:.3f}"
            )


@app.command()
def images(folder: Path, recipe: str, shuffle: int | None = None) -> None:
    """FOLDER holds EBHI-Seg's images and a labels.csv of file, case and class.

    --shuffle takes the seed with which to shuffle the labels.
    """
    model = ibd.train(image_cohort(folder, shuffle), recipe, ["neoplastic"], **RUNS[recipe])
    for rule, figures in model.config.training.metrics["neoplastic"]["section"].items():
        auc = ", ".join(f"{name} {value}" for name, value in figures["auc"].items())
        balanced = figures["balanced_accuracy"]["value"]
        print(f"{recipe}, {rule} rule: AUC {auc}; balanced accuracy {balanced}")


def peaks_in(heat, mask, mpp: float) -> bool:
    peak = np.unravel_index(np.nanargmax(np.asarray(heat)), heat.shape)
    row, column = (np.add(peak, 0.5) * heat.mpp / mpp).astype(int)
    return bool(mask[row : row + 1, column : column + 1].any())


def image_cohort(folder: Path, shuffle: int | None) -> Path:
    labels = pd.read_csv(folder / "labels.csv", dtype=str)
    neoplastic = ~labels["class"].isin(["Normal", "Polyp"])
    if shuffle is not None:
        neoplastic = np.random.default_rng(shuffle).permutation(neoplastic)
    cohort = {
        "slide": [folder.resolve() / name for name in labels["file"]],
        "patient": labels["case"],
        "neoplastic": neoplastic,
        "mpp": IMAGE_MPP,
        "kind": "patch",
    }
    SCRATCH.mkdir(exist_ok=True)
    pd.DataFrame(cohort).to_csv(table := SCRATCH / f"images-{shuffle}.csv", index=False)
    return table


def drawn(first: int, count: int, mpp: float = 4, focal: bool = False) -> Path:
    """A synthetic cohort, kept for the next run."""
    table = SCRATCH / f"{first}-{count}-{mpp:g}-{focal}" / "cohort.csv"
    if not table.exists():
        write_cohort(table.parent, range(first, first + count), mpp=mpp, focal=focal)
    return table


if __name__ == "__main__":
    app()
