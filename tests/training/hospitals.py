"""A tiny cohort whose hospitals differ in colour, and whose finding lies in the texture."""

import numpy as np
import pandas as pd
from PIL import Image
from training.cohorts import PINK, speckled, write_table

TINTS = {"East": (0, 0, 0), "West": (-35, -10, 15), "North": (20, -25, -20)}


def write_hospitals(folder, patients, tinted=True):
    """`patients` has how many are yes, and how many no, at each hospital."""
    folder.mkdir(exist_ok=True)
    rng, rows = np.random.default_rng(sum(map(sum, patients.values()))), []
    for hospital, (yes, no) in patients.items():
        for number, active in enumerate([1] * yes + [0] * no):
            for image in range(2):
                colour = np.add(PINK, np.multiply(TINTS[hospital], tinted)) + rng.normal(0, 3, 3)
                pixels = speckled(rng, colour, 64)
                pixels[np.arange(64) % 16 < 2 * active] //= 2
                patient = f"{folder.name}-{hospital}{number}"
                Image.fromarray(pixels).save(folder / (name := f"{patient}-{image}.png"))
                rows.append((name, patient, hospital, active))
    table = pd.DataFrame(rows, columns=["slide", "patient", "hospital", "active"])
    return write_table(folder, table.assign(mpp=8, kind="patch"))
