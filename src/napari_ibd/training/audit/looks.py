"""What an audit has to show besides figures: colours, and a map of the embeddings."""

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE
from sklearn.preprocessing import scale

from napari_ibd.core.values import Array
from napari_ibd.training.audit.design import WORDS
from napari_ibd.training.audit.experiment import Experiment
from napari_ibd.training.embeddings import embed
from napari_ibd.training.teaching.fit import on_one_core

BINS, PATCHES_EACH, POINTS = 64, 100, 500
GLASS = 220
"""A pixel that is brighter than this in every channel is no tissue."""


def histograms(experiment: Experiment) -> dict[str, Array]:
    """By hospital, the share of its tissue's pixels in each bin: a row for red, green and blue."""
    shuffled = experiment.design.patches.sample(frac=1, random_state=experiment.seed)
    found = {}
    for hospital, patches in shuffled.groupby("hospital"):
        pixels = experiment.examples.pixels[patches.index[:PATCHES_EACH]][:, ::4, ::4].reshape(
            -1, 3
        )
        tissue = pixels[(pixels.min(1) <= GLASS) & pixels.any(1)]
        counts = [np.histogram(channel, BINS, (0, 256))[0] for channel in tissue.T]
        found[hospital] = np.array(counts) / max(len(tissue), 1)
    return found


def maps(experiment: Experiment, *, erased: bool) -> dict[str, pd.DataFrame]:
    """By title, patches with a place `x`, `y`. With `erased`, also what erasing leaves of them."""
    design = experiment.design
    embeddings = embed(experiment.examples.pixels, experiment.base, experiment.device)
    patches = design.patches.sample(frac=1, random_state=experiment.seed)
    if erased:
        patches = patches[patches["patient"].isin(design.halves[0])]
    patches = patches[:POINTS]
    table = patches[["hospital"]].assign(finding=patches["train"].map(WORDS))
    with on_one_core():
        views = {"Untreated": embeddings[patches.index]}
        if erased:
            views["Hospital erased"] = experiment.erased(embeddings, patches, 0)
        return {title: table.assign(**_places(view)) for title, view in views.items()}


def _places(embeddings: Array) -> dict[str, Array]:
    near = min(30, (len(embeddings) - 1) / 3)
    layout = TSNE(perplexity=near, max_iter=500, init="random", random_state=0)
    return dict(zip("xy", layout.fit_transform(scale(embeddings.astype(float))).T, strict=True))
