"""Predictions tables, made up so that their truth is known."""

import numpy as np
import pandas as pd

from napari_ibd.evaluation.assessment import assess
from napari_ibd.evaluation.calibration import calibrate
from napari_ibd.evaluation.rules import choose_rule


def simulate(patients=25, slides=3, sections=4, seed=0, contrast=6, attention=False):
    """Lesions cover 5% to 100% of an abnormal section. Each patient's logits have an offset."""
    rng = np.random.default_rng(seed)
    rows = []
    for patient in range(patients):
        offset = rng.normal(0, 0.3)
        for slide in range(slides):
            truths = (rng.random(sections) < 0.8) & (patient % 3 > 0) & (rng.random() < 0.8)
            for section, truth in enumerate(truths, start=1):
                count = rng.integers(12, 27)
                lesion = np.arange(count) < truth * rng.uniform(0.05, 1) * count
                logits = rng.normal(offset - 3 + contrast * lesion, 0.8)
                site = ("ileum", "colon", "rectum")[slide % 3]
                place = (patient % 5 + 1, f"{patient:03}", f"{patient}-{slide}.tif", site, section)
                rows += [(*place, x, z, truth, truths.any()) for x, z in enumerate(logits)]
    columns = "fold patient slide site section x logit section_truth slide_truth"
    table = pd.DataFrame(rows, columns=columns.split())
    table = table.astype({"section_truth": float, "slide_truth": float})
    table = table.assign(unfamiliar=False)
    return table.assign(finding="active", y=0, attention=table["logit"] if attention else np.nan)


def single_patches(logits, truths, patients=None):
    """Each patch is a slide of its own."""
    numbers = np.arange(len(logits))
    truths = np.asarray(truths, float)
    table = pd.DataFrame({"logit": logits, "section_truth": truths, "slide_truth": truths})
    table = table.assign(slide=numbers, patient=numbers if patients is None else patients)
    table = table.assign(unfamiliar=False)
    return table.assign(finding="active", fold=1, site="", section=1, x=0, y=0, attention=np.nan)


def cross_validate(predictions, sensitivity=None):
    """Each fold is judged by choices made on the other folds."""
    choices = {}
    for fold in predictions["fold"].unique():
        others = predictions[predictions["fold"] != fold]
        calibration = calibrate(others)
        choices["active", fold] = calibration, choose_rule(others, calibration, sensitivity)
    return assess(predictions, choices)
