"""Platt scaling, so that a probability means what it says."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import softmax

from napari_ibd.core.values import Array
from napari_ibd.evaluation.cases import Sections, groups
from napari_ibd.inference.aggregation import probability
from napari_ibd.models.config import Calibration

LEAST_SLOPE = 1e-2
"""In log-odds for one SD of the logits. Calibration never reverses or erases their order."""


def calibrate(predictions: pd.DataFrame) -> Calibration:
    """For one finding. Without both a yes and a no, the logits stay as they are."""
    logits, truth = logits_with_truth(Sections(predictions))
    yes, no = truth.sum(), (~truth).sum()
    if not (yes and no) or logits.std() < 1e-9:
        return Calibration()
    # Platt's softened targets keep the fit finite where the classes do not overlap.
    targets = np.where(truth, (yes + 1) / (yes + 2), 1 / (no + 2))
    slope, offset = _fit((logits - logits.mean()) / logits.std(), targets)
    scale = slope / logits.std()
    return Calibration(scale=scale, shift=offset - scale * logits.mean())


def logits_with_truth(sections: Sections) -> tuple[Array, Array]:
    """The raw logits that calibration answers for.

    They are the patches'. A network with attention never claimed that each patch has its
    section's truth, so there they are the attention-weighted means that it was trained on.
    """
    bag, truth = (values[sections.section_of] for values in sections.bags())
    logits = sections.logits
    if sections.has_attention:
        bags = groups(bag)
        logits = np.array([softmax(sections.attention[rows]) @ logits[rows] for rows in bags])
        truth = truth[[rows[0] for rows in bags]]
    known = ~np.isnan(truth)
    return logits[known], truth[known] == 1


def _fit(values: Array, targets: Array) -> Array:
    inputs = np.column_stack([values, np.ones_like(values)])

    def loss(line: Array) -> tuple[float, Array]:
        z = inputs @ line
        gradient = (probability(z) - targets) @ inputs / len(z)
        return np.mean(np.logaddexp(0, z) - targets * z), gradient

    bounds = [(LEAST_SLOPE, None), (None, None)]
    return np.asarray(minimize(loss, [1, 0], jac=True, bounds=bounds, tol=1e-12).x)
