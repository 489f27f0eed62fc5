from functools import cache

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from tissue.drawing import restain, tissue_of, where

from napari_ibd.slides.slide import open_slide
from napari_ibd.tissue.find import find_tissue

GUT = ["crohn-a", "crohn-b", "eosinophilic-esophagitis", "ischemic-colitis"]


@cache
def gut(data, name):
    slide = open_slide(data / "gut" / f"{name}.tiff", 0.5 if name == "ischemic-colitis" else None)
    return slide.overview(8), find_tissue(slide)


def previews(data, pattern):
    """Single sections, brought from 4 to 8 µm/px."""
    for path in sorted((data / "choc-previews").glob(pattern)):
        with Image.open(path) as image:
            yield np.array(image.reduce(2))


@pytest.mark.parametrize("name", GUT)
def test_gut_slides_have_their_listed_sections(data, name):
    listed = pd.read_csv(data / "gut" / "slides.csv", index_col="file").loc[f"{name}.tiff"]
    _, tissue = gut(data, name)
    assert len(tissue.sections) == listed.serial_sections
    # The list leaves out crumbs. Each Crohn's slide has one that is large enough to keep.
    areas = np.bincount(tissue.fragments.ravel())[1:] * 0.008**2
    counts = np.bincount(tissue.section_of[1:][areas > 0.25])[1:]
    assert set(counts) == {listed.fragments_per_section}
    assert all(tissue.outline(section).is_valid for section in tissue.sections.section)


@pytest.mark.parametrize("name", GUT)
def test_a_faded_yellowed_slide_keeps_its_tissue(data, name):
    pixels, tissue = gut(data, name)
    faded = where(tissue_of(restain(pixels, 0.4, (235, 220, 180))), "tissue")
    assert (faded != where(tissue, "tissue")).sum() < 0.05 * faded.sum()


def test_the_coverslip_edge_is_not_tissue(data):
    _, tissue = gut(data, "eosinophilic-esophagitis")
    assert (tissue.labels[:15, 300:1200] > 1).mean() > 0.95
    assert not where(tissue, "tissue")[:60, 300:1650].any()


@pytest.mark.parametrize(("name", "x", "y"), [("crohn-a", 665, 800), ("crohn-b", 1050, 770)])
def test_cellularity_peaks_on_the_lymphoid_aggregates(data, name, x, y):
    _, tissue = gut(data, name)
    *_, peak = cv2.minMaxLoc(cv2.blur(tissue.cellularity.astype(np.float32), (31, 31)))
    assert np.hypot(peak[0] - x, peak[1] - y) < 80


def test_each_preview_is_one_section(data):
    assert [len(tissue_of(pixels).sections) for pixels in previews(data, "*.jpg")] == [1] * 35


@pytest.mark.parametrize("slide", ["D_CE", "H_CS", "I_RE"])
def test_real_serial_sections_side_by_side_are_told_apart(data, slide):
    parts = [restain(pixels, 1, 245)[:560] for pixels in previews(data, f"*_{slide}_*.jpg")]
    parts = [np.pad(p, ((0, 560 - len(p)), (0, 0), (0, 0)), constant_values=245) for p in parts]
    table = tissue_of(np.hstack(parts)).sections
    edges = 16 * np.cumsum([part.shape[1] for part in parts])
    for x in (table.x, table.x + table.width):
        assert np.searchsorted(edges, x).tolist() == list(range(len(parts)))
