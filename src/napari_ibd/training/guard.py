"""Fitting the guard: what a model's tissue was like, and where the unfamiliar begins."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from napari_ibd.core.values import Array, Pixels
from napari_ibd.models.config import Guard
from napari_ibd.models.model import Model
from napari_ibd.models.summary import Summary
from napari_ibd.tissue.stain import tints

SAMPLE = 1024
"""Patches with a finding, and as many without."""
TINT_SAMPLE = 128
FOLDS = 5
FLAGGED, FLAGGED_OF_DISEASED = 0.05, 0.08
"""The shares of new patients' patches that lie beyond the limit, at most."""


def sample_of(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Patches that train any finding, with `train` 1 where any is yes. In random order."""
    patches = pd.concat(tables).dropna(subset="train").sort_values("train", kind="stable")
    patches = patches[~patches.index.duplicated("last")].sample(frac=1, random_state=0)
    return patches.groupby("train").head(SAMPLE)


def summarise(embeddings: Array, patches: pd.DataFrame) -> Summary:
    """A summary whose distance is 1 at the limit, which is set on patients whom it has not seen.

    With one patient, other slides or fragments have to stand in for other patients.
    """
    units = (patches[key] for key in ("patient", "slide", "fragment") if key in patches)
    unit = next((each for each in units if each.nunique() > 1), patches.index)
    fold = pd.factorize(unit)[0] % FOLDS
    distances = np.zeros(len(patches))
    for number in np.unique(fold):
        held = fold == number
        distances[held] = Summary.of(embeddings[~held]).distance(embeddings[held])
    diseased = distances[patches["train"] == 1]
    limit = max(np.quantile(distances, 1 - FLAGGED), np.quantile(diseased, 1 - FLAGGED_OF_DISEASED))
    return Summary.of(embeddings).in_units_of(max(float(limit), 1))


def guarded(model: Model, summary: Summary, pixels: Pixels) -> Model:
    """`pixels` are some of its patches, to know their stain by."""
    low, high = np.quantile(tints(pixels), [0.025, 0.975], axis=0).round(4).tolist()
    config = model.config.model_copy(
        update={"guard": Guard(tint_low=tuple(low), tint_high=tuple(high))}
    )
    return replace(model, config=config, summary=summary)
