"""When a model has no right to a call, and when its scores look wrong."""

from collections.abc import Iterator

import numpy as np

from napari_ibd.core.values import Array
from napari_ibd.inference.scores import TINT, Scores
from napari_ibd.models.config import ModelConfig

MOST_ENLARGEMENT = 2.5
FEWEST_TO_JUDGE = 20
ALIKE = 0.25
"""A range of logits. Pixels that are 255 times too dark still move them a little."""
IMPORTED_SCORES = "imported scores"
"""What stands for the recipe where there are only another program's results."""


def withheld(model: ModelConfig, *, synthetic: bool, mpp: float, site: str = "") -> str:
    """Why `model` makes no call on such a slide, or "" where it does."""
    training = model.training
    if training is None:
        return "the model is untrained"
    if training.recipe == IMPORTED_SCORES:
        return "its scores were imported, with no word of how the model was trained"
    if training.synthetic and not synthetic:
        return "the model was trained on synthetic slides only"
    if site and training.sites and site.casefold() not in map(str.casefold, training.sites):
        return f"the model was trained on {', '.join(training.sites)}, not on {site}"
    if mpp > model.feed.mpp * MOST_ENLARGEMENT:
        return f"the model needs {model.feed.mpp:.2g} µm/px, and this slide has only {mpp:.2g}"
    return ""


def looks_stuck(logits: Array) -> bool:
    """Whether scores are all alike or all far beyond certainty, as a wrong input range makes."""
    logits = logits[~np.isnan(logits)]
    if len(logits) < FEWEST_TO_JUDGE:
        return False
    return bool(np.ptp(logits) < ALIKE or np.abs(logits).min() > 30)


def guard_notes(scores: Scores) -> Iterator[str]:
    """For a model that makes calls on this slide."""
    assert scores.model is not None
    name, guard = scores.model.name, scores.model.guard
    if guard is None:
        yield f"{name} has no summary of its training tissue, so it marks nothing as unfamiliar."
        return
    if count := scores.unfamiliar.sum():
        kept = len(scores.patches.kept)
        yield f"{count} of {kept} patches are unlike what {name} was trained on."
    if (tints := scores.arrays.get(TINT)) is not None:
        tint = np.nanmedian(tints, axis=0)
        if (tint < guard.tint_low).any() or (tint > guard.tint_high).any():
            yield f"The stain differs from what {name} was trained on. Its calls may be off."
