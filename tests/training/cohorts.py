"""Tiny cohorts and encoders, on which a network learns in a second."""

import cv2
import numpy as np
import pandas as pd
import timm
import torch
from PIL import Image
from timm.models import save_for_hf

from napari_ibd.slides.writer import write_slide

PINK, DARK, GLASS = (205, 140, 195), (120, 60, 150), (245, 245, 245)
LESION = (160, 160)
"""Its centre on a slide, in pixels of 8 µm."""


def speckled(rng, colour, side):
    return (colour + rng.normal(0, 12, (side, side, 1))).clip(0, 255).astype("u1")


def write_images(folder, patients=range(12), each=2, **columns):
    """Ready-cut images of 80 px. Odd patients are active, and theirs are dark."""
    rows = []
    for patient in patients:
        rng = np.random.default_rng(patient)
        for number in range(each):
            name = f"image-{patient}-{number}.png"
            Image.fromarray(speckled(rng, DARK if patient % 2 else PINK, 80)).save(folder / name)
            rows.append({"slide": name, "patient": f"Name{patient}", "active": patient % 2})
    return write_table(folder, pd.DataFrame(rows).assign(mpp=2, kind="patch", **columns))


def write_slides(folder, patients=range(12), synthetic=False, mpp=8):
    """Discs of tissue. Odd patients are active, in one patch of some twenty of 64 px."""
    rows = []
    for patient in patients:
        rng = np.random.default_rng(patient)
        disc = cv2.circle(np.zeros((384, 384), "u1"), (192, 192), 160, 1, -1)
        pixels = np.where(disc[..., None], speckled(rng, PINK, 384), GLASS).astype("u1")
        if patient % 2:
            cv2.circle(pixels, LESION, 26, DARK, -1)
        write_slide(folder / (name := f"slide-{patient}.tiff"), pixels, mpp, synthetic=synthetic)
        rows.append({"slide": name, "patient": f"Name{patient}", "active": patient % 2})
    return write_table(folder, pd.DataFrame(rows).assign(site="colon"))


def write_table(folder, table):
    table.to_csv(folder / "cohort.csv", index=False)
    return folder / "cohort.csv"


def write_encoder(folder, architecture):
    """With random weights, so that nothing is downloaded."""
    torch.manual_seed(0)
    save_for_hf(timm.create_model(architecture), folder, safe_serialization=True)
    return str(folder)
