"""Five folds of `section-cnn` at the published batch of 4, beside the same in Keras.

    python benchmarks/training.py [--images 100] [--epochs 4]

Both train, validate and test on the same folds of the same images, on the CPU. Needs the
`tensorflow` extra.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import keras
import numpy as np
import pandas as pd
import typer
from PIL import Image

from napari_ibd.models.devices import choose_device
from napari_ibd.models.model import new_model
from napari_ibd.models.section_cnn import DROPOUT, FILTERS
from napari_ibd.study.cohort.read import read_cohort
from napari_ibd.training.cache import VARIABLE
from napari_ibd.training.examples import cut_examples
from napari_ibd.training.fits import Fitter
from napari_ibd.training.folds import Plan
from napari_ibd.training.recipes import SectionCNNRecipe

RECIPE = SectionCNNRecipe()


def main(images: int = 100, epochs: int = 4) -> None:
    with TemporaryDirectory() as scratch:
        os.environ[VARIABLE] = scratch
        cohort = read_cohort(noise_cohort(Path(scratch), images))
        base = new_model(RECIPE.name, cohort.findings)
        examples = cut_examples(cohort, base.config.feed)
        table = examples.tables["abnormal"]
        folds = Plan(validation=RECIPE.validation).deal(table, cohort)
        fitter = Fitter(RECIPE, base, examples.pixels, examples.tables, choose_device("cpu"), 0)
        # Keras is imported already, so torch's lazy imports are not counted either.
        fitter.fit(folds[:1], {"abnormal": 1}, "", lambda step: None)
        start = perf_counter()
        fitter.fit(folds, {"abnormal": epochs}, "", lambda step: None)
        ours = perf_counter() - start
        pixels = examples.pixels[table.index] / np.float32(255)
    start = perf_counter()
    later = sum(in_keras(pixels, table, fold, epochs) for fold in folds)
    theirs = perf_counter() - start
    patches = epochs * sum(len(fold.train) for fold in folds)
    for name, seconds in [
        ("napari-ibd", ours),
        ("Keras", theirs),
        ("Keras, without its set-up", later * epochs / (epochs - 1)),
    ]:
        each = 1000 * seconds / patches
        print(f"{name:27}{seconds:6.1f} s {each:6.1f} ms a patch {seconds / ours:5.2f}x")


def noise_cohort(folder: Path, count: int) -> Path:
    """What the images show makes no difference to the time."""
    rng, names = np.random.default_rng(0), [f"{number}.png" for number in range(count)]
    for name in names:
        Image.fromarray(rng.integers(256, size=(128, 128, 3), dtype="u1")).save(folder / name)
    cohort = {"slide": names, "patient": names, "abnormal": np.arange(count) % 2}
    pd.DataFrame(cohort | {"mpp": 8, "kind": "patch"}).to_csv(folder / "cohort.csv", index=False)
    return folder / "cohort.csv"


def in_keras(pixels, table, fold, epochs) -> float:
    """Returns the seconds of the epochs after the first, which also traces the graph."""
    train, validation, test = (
        (pixels[rows := table["patient"].isin(patients)], table["train"][rows].to_numpy())
        for patients in (fold.train, fold.validation, fold.test)
    )
    ends, model = [], published_network()
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(perf_counter()))
    best = keras.callbacks.EarlyStopping(
        "val_accuracy", patience=RECIPE.patience, restore_best_weights=True
    )
    model.compile(keras.optimizers.Adam(RECIPE.rate), "binary_crossentropy", metrics=["accuracy"])
    model.fit(*train, RECIPE.batch, epochs, 0, [best, clock], validation_data=validation)
    for inputs, _ in (validation, test):
        model.predict(inputs, verbose=0)
    return ends[-1] - ends[0]


def published_network():
    layers, penalty = keras.layers, keras.regularizers.L1(RECIPE.l1)
    stack = [keras.Input((RECIPE.size, RECIPE.size, 3))]
    for filters, dropout in zip(FILTERS, DROPOUT, strict=True):
        stack += [layers.Conv2D(filters, 3, activation="elu", kernel_regularizer=penalty)]
        stack += [layers.BatchNormalization(), layers.MaxPooling2D(), layers.Dropout(dropout)]
    stack += [layers.GlobalMaxPooling2D(), layers.Dense(256, "elu"), layers.Dropout(0.3)]
    return keras.Sequential([*stack, layers.Dense(1, "sigmoid")])


if __name__ == "__main__":
    typer.run(main)
