"""Small slides, images and tables to make cohorts of."""

import cv2
import numpy as np
import pytest
from PIL import Image

import napari_ibd as ibd
from napari_ibd.demo.biopsy import Biopsy
from napari_ibd.slides.writer import write_slide


def image(path, shade):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (8, 8), (shade, 0, 0)).save(path)


def slide(path, radius=60, mpp=8):
    """One section: a disc of tissue."""
    pixels = np.full((256, 256, 3), 244, np.uint8)
    write_slide(path, cv2.circle(pixels, (128, 128), radius, (200, 150, 200), -1), mpp)


def two_sections(path):
    Biopsy(1, True, False, 2, None, 8).write(path)


def table(folder, *lines):
    path = folder / "cohort.csv"
    path.write_text("\n".join(lines), "utf-8")
    return path


def problems(*arguments, **options):
    with pytest.raises(ibd.CohortError) as caught:
        ibd.read_cohort(*arguments, **options)
    return str(caught.value)
