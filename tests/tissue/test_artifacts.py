import subprocess
import sys

import cv2
import numpy as np
import pytest
from tissue.drawing import BLOOD, LYMPHOID, MUCIN, MUSCLE, disc, glass, tissue_of, where

from napari_ibd.demo.biopsy import Biopsy

INKS = {
    "green": (40, 140, 90),
    "blue": (40, 80, 200),
    "black": (45, 45, 50),
    "red": (215, 30, 40),
    "purple": (110, 35, 170),
    "orange": (245, 130, 25),
}


def stroke(colour):
    """Ink that runs from the glass across a fragment, and where it lies."""
    pixels = disc(glass(), 200, 200, 3)
    ink = cv2.line(np.zeros((400, 400), np.uint8), (10, 150), (390, 190), 1, 30) > 0
    # It is on the coverslip, and so out of focus.
    amount = cv2.GaussianBlur(ink.astype(np.float32), None, 2)[..., None]
    return (pixels * np.divide(colour, 255) ** amount).astype(np.uint8), ink


@pytest.mark.parametrize("ink", INKS)
def test_ink_on_and_beside_tissue_is_pen(ink):
    pixels, inked = stroke(INKS[ink])
    tissue = tissue_of(pixels)
    assert (tissue.labels[inked] > 1).mean() > 0.99
    # A straight black bar could as well be a coverslip's edge.
    assert where(tissue, "pen")[inked].mean() > 0.9 or ink == "black"
    assert where(tissue, "tissue")[210:280, 150:250].all()


def test_a_stroke_costs_its_section_only_the_tissue_beneath_and_splits_nothing():
    [section] = tissue_of(stroke(INKS["green"])[0]).sections.itertuples()
    assert section.fragments == 1
    assert section.area_mm2 + section.lost_mm2 == pytest.approx(3, rel=0.05)
    assert 0.4 < section.lost_mm2 < 0.8
    assert section.lost_to.startswith("pen")
    assert not section.mostly_lost


def test_the_tiles_of_a_large_slide_leave_no_seam():
    pixels = stroke(INKS["green"])[0]
    wide = np.hstack([glass(400, 2368), pixels, glass(400, 301)])
    assert np.array_equal(tissue_of(wide).labels[:, 2112:], tissue_of(wide[:, 2112:]).labels)


def test_nothing_is_marked_with_the_filter_off():
    assert tissue_of(stroke(INKS["black"])[0], filter_artifacts=False).labels.max() == 1


def test_edges_bubbles_and_dust_are_told_apart():
    pixels = disc(glass(), 120, 250, 1)
    pixels[:20] = 130
    cv2.circle(pixels, (300, 150), 60, (120, 120, 120), 3)
    disc(pixels, 320, 330, 0.06, (170, 168, 165))
    tissue = tissue_of(pixels)
    kinds = [tissue.classes[kind] for kind in tissue.labels[[10, 90, 330], [200, 300, 320]]]
    assert kinds == ["coverslip edge", "bubble", "dust"]
    assert tissue.sections.area_mm2.tolist() == pytest.approx([1], rel=0.03)


@pytest.mark.parametrize("colour", [LYMPHOID, (38, 32, 105), BLOOD, (75, 12, 22), MUSCLE, MUCIN])
def test_what_makes_the_diagnosis_is_never_an_artifact(colour):
    pixels = disc(disc(glass(), 200, 200, 3), 200, 200, 1, colour)
    tissue = tissue_of(pixels)
    assert tissue.labels.max() == 1
    assert tissue.labels[170:230, 170:230].all()


@pytest.mark.parametrize(("seed", "active", "chronic"), [(1, 0, 0), (2, 1, 0), (3, 1, 1)])
def test_the_demo_keeps_its_tissue(seed, active, chronic):
    pixels = Biopsy(seed, active, chronic, sections=1, mpp=8).pixels()
    unfiltered = where(tissue_of(pixels, filter_artifacts=False), "tissue")
    assert where(tissue_of(pixels), "tissue")[unfiltered].mean() > 0.999


def test_the_filter_runs_without_torch(biopsy_file):
    code = (
        "import sys, napari_ibd as i; i.find_tissue(i.open_slide(sys.argv[1])); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code, biopsy_file], text=True).split()
    assert "ncnn" in modules
    assert "torch" not in modules
