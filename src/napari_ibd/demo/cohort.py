"""A labelled cohort of synthetic biopsies, to train and test on."""

import csv
from collections.abc import Iterable
from itertools import cycle
from pathlib import Path

import numpy as np

from napari_ibd.core.files import whole
from napari_ibd.core.values import AnyPath
from napari_ibd.demo.biopsy import LEAST_COVER, Biopsy

FINDINGS = ("abnormal", "active", "chronic")
MIX = ((False, False), (True, False), (False, True), (True, True))
"""Whether active and whether chronic."""


def write_cohort(
    folder: AnyPath, seeds: Iterable[int], *, sections: int = 1, mpp: float = 4, focal: bool = False
) -> Path:
    """Write a slide and patient for each seed, and return the table of their section labels.

    The slides are in turn normal, active, chronic and both. With `focal`, lesions are confined
    to between 5% and all of a section. `read_lesions` gives a slide's masks.
    """
    rows: list[list[object]] = [["slide", "patient", "site", "section", *FINDINGS]]
    for seed, (active, chronic) in zip(dict.fromkeys(seeds), cycle(MIX), strict=False):
        biopsy = Biopsy(seed, active, chronic, sections, _cover(seed) if focal else None, mpp)
        slide = Path(folder, f"biopsy-{seed}.tiff")
        biopsy.write(slide).save(slide)
        labels = ["yes" if getattr(biopsy, finding) else "no" for finding in FINDINGS]
        rows += [[slide.name, f"P{seed}", "colon", n + 1, *labels] for n in range(sections)]
    table = Path(folder, "cohort.csv")
    with whole(table) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return table


def _cover(seed: int) -> float:
    # Jumped, because a plain generator on this seed is the one that draws the anatomy.
    return np.random.Generator(np.random.PCG64(seed).jumped()).uniform(LEAST_COVER, 1)
