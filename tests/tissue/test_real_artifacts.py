"""On images that the artifact CNN was not trained on."""

import cv2
import numpy as np
import pytest
from PIL import Image
from tissue.drawing import tissue_of, where

import napari_ibd as ibd
from napari_ibd.slides.writer import write_slide


def read(path, reduce=1):
    with Image.open(path) as image:
        return np.array(image.convert("RGB").reduce(reduce))


@pytest.fixture(scope="module")
def crohn(data):
    """Its lymphoid aggregate lies at x 665, y 800, and plain mucosa at x 200, y 800."""
    return ibd.open_slide(data / "gut/crohn-a.tiff").overview(8)


@pytest.mark.parametrize(
    ("name", "missed"), [("pen_black", 0.001), ("pen_green", 0.001), ("coverslip_edge_he", 0.05)]
)
def test_masked_pen_and_coverslip_are_not_tissue(data, name, missed):
    tissue = tissue_of(read(data / f"artifacts/histoqc/{name}.png"))
    masked = read(data / f"artifacts/histoqc/{name}_mask.png")[..., 0] > 127
    assert where(tissue, "tissue")[masked].mean() < missed


def test_real_red_ink_is_pen(data):
    pixels = read(data / "artifacts/histolab/tcga-red-pen.jpg", 2)
    red = cv2.blur(pixels[..., 2], (5, 5)) < 40
    assert where(tissue_of(pixels), "pen")[red].mean() > 0.95


@pytest.mark.parametrize("name", ["crohn-a", "crohn-b"])
def test_clean_slides_keep_their_tissue_and_their_densest_parts(data, name):
    pixels = ibd.open_slide(data / f"gut/{name}.tiff").overview(8)
    unfiltered = tissue_of(pixels, filter_artifacts=False)
    kept = where(tissue_of(pixels), "tissue")
    assert kept[where(unfiltered, "tissue")].mean() > 0.98
    density = cv2.blur(unfiltered.cellularity, (15, 15))
    assert kept[density > np.quantile(density[kept], 0.95)].all()


def test_a_section_out_of_focus_is_flagged_and_stays_a_section(crohn):
    sharp = crohn[100:450, :350]
    tissue = tissue_of(np.hstack([sharp, cv2.GaussianBlur(sharp, None, 2.5)]))
    assert tissue.sections.mostly_lost.tolist() == [False, True]
    assert tissue.sections.lost_to[1].startswith("blur")
    assert tissue.flags[2].startswith("Section 2 lost most of its tissue")


def test_a_coarse_scan_is_not_taken_for_blur(crohn, tmp_path):
    write_slide(tmp_path / "coarse.tiff", np.array(Image.fromarray(crohn).reduce(3)), 24)
    sections = ibd.find_tissue(ibd.open_slide(tmp_path / "coarse.tiff")).sections
    assert sections.lost_mm2.sum() < 0.01 * sections.area_mm2.sum()


def test_tissue_that_lies_three_deep_is_a_fold(crohn):
    pixels, band = crohn.copy(), np.s_[740:860, 190:210]
    pixels[band] = (
        pixels[band] * (pixels[740:860, 210:230] / 250) * (pixels[740:860, 170:190] / 250)
    )
    assert where(tissue_of(pixels), "fold")[band].mean() > 0.7
