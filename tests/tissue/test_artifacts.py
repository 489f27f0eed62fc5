import cv2
import numpy as np
import pytest
from tissue.drawing import BLOOD, LYMPHOID, MUCIN, MUSCLE, disc, glass, tissue_of, where

INKS = {"green": (40, 140, 90), "blue": (40, 80, 200), "black": (45, 45, 50)}


def stroke(colour):
    """Ink that runs from the glass across a fragment, and where it lies."""
    pixels = disc(glass(), 200, 200, 3)
    ink = cv2.line(np.zeros((400, 400), np.uint8), (10, 150), (390, 190), 1, 30) > 0
    pixels[ink] = pixels[ink] / 255 * colour
    return pixels, ink


@pytest.mark.parametrize("ink", INKS)
def test_ink_on_and_beside_tissue_is_pen(ink):
    pixels, inked = stroke(INKS[ink])
    tissue = tissue_of(pixels)
    assert where(tissue, "pen")[inked].mean() > 0.99
    assert where(tissue, "tissue")[210:280, 150:250].all()


def test_nothing_is_marked_with_the_filter_off():
    assert tissue_of(stroke(INKS["black"])[0], filter_artifacts=False).labels.max() == 1


def test_grey_edges_rims_and_dust_are_debris():
    pixels = disc(glass(), 120, 250, 1)
    pixels[:20] = 130
    cv2.circle(pixels, (300, 150), 60, (120, 120, 120), 3)
    disc(pixels, 320, 330, 0.1, (170, 168, 165))
    tissue = tissue_of(pixels)
    assert where(tissue, "dust")[[10, 90, 330], [200, 300, 320]].all()
    assert tissue.sections.area_mm2.tolist() == pytest.approx([1], rel=0.03)


@pytest.mark.parametrize("colour", [LYMPHOID, (38, 32, 105), BLOOD, (75, 12, 22), MUSCLE, MUCIN])
def test_what_makes_the_diagnosis_is_never_an_artifact(colour):
    pixels = disc(disc(glass(), 200, 200, 3), 200, 200, 1, colour)
    tissue = tissue_of(pixels)
    assert tissue.labels.max() == 1
    assert tissue.labels[170:230, 170:230].all()
