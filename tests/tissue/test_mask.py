import cv2
import numpy as np
import pytest
from tissue.drawing import MUCIN, MUCOSA, disc, glass, restain, tissue_of, where


def test_small_fragments_are_kept_and_crumbs_are_reported():
    pixels = glass()
    for x, y, mm2 in [(50, 50, 0.1), (200, 60, 0.5), (150, 270, 2), (350, 350, 0.02)]:
        disc(pixels, x, y, mm2)
    tissue = tissue_of(pixels)
    areas = np.bincount(tissue.fragments.ravel())[1:] * 0.008**2
    assert areas == pytest.approx([0.1, 0.5, 2], rel=0.05)
    assert tissue.notes[0].startswith("0.020 mm² was dropped")
    assert tissue_of(pixels, min_fragment_mm2=0).fragments.max() == 4


@pytest.mark.parametrize("colour", [(255, 255, 255), (240, 240, 240), (225, 212, 170), (0, 0, 0)])
def test_a_blank_slide_says_no_tissue(colour):
    noise = np.random.default_rng(0).normal(0, 2, (301, 203, 3))
    tissue = tissue_of((colour + noise).clip(0, 255).astype(np.uint8))
    assert not where(tissue, "tissue").any()
    assert "no tissue" in tissue.notes[0]
    assert tissue.sections.empty
    assert list(tissue.sections) == list(tissue_of(disc(glass(), 200, 200, 1)).sections)


@pytest.mark.parametrize("colour", [MUCOSA, (228, 205, 226)])
def test_an_image_that_is_all_tissue_is_kept_whole(colour):
    shade = np.random.default_rng(0).normal(0, 8, (150, 150, 1))
    tissue = tissue_of((colour + shade).clip(0, 255).astype(np.uint8))
    assert where(tissue, "tissue").mean() > 0.99


@pytest.mark.parametrize(
    ("strength", "new_glass"),
    [(0.3, (245, 245, 245)), (2, (245, 245, 245)), (1, (170, 170, 170)), (0.5, (235, 220, 175))],
    ids=["pale", "dark", "dim", "yellowed"],
)
def test_stain_and_glass_do_not_change_the_mask(strength, new_glass):
    pixels = disc(glass(), 200, 200, 2)
    changed = tissue_of(restain(pixels, strength, new_glass))
    assert np.array_equal(changed.labels, tissue_of(pixels).labels)


def test_white_padding_is_not_taken_for_the_glass():
    pixels = restain(disc(glass(), 200, 200, 2), 1, (226, 218, 215))
    tissue = tissue_of(np.pad(pixels, ((0, 500), (0, 500), (0, 0)), constant_values=255))
    assert np.count_nonzero(tissue.labels) * 0.008**2 == pytest.approx(2, rel=0.02)


def test_a_lumen_belongs_to_its_fragment_but_a_wide_gap_does_not():
    pixels = disc(glass(), 200, 200, 4)
    disc(pixels, 130, 200, 0.01, (244, 243, 244))
    disc(pixels, 240, 200, 0.3, (244, 243, 244))
    tissue = tissue_of(pixels)
    assert tissue.fragments[200, [130, 240]].tolist() == [1, 0]
    assert tissue.white[200, [130, 170, 240]].tolist() == [True, False, True]


def test_pale_mucin_is_kept_beside_dark_tissue():
    pixels = disc(disc(glass(), 120, 200, 2, (90, 40, 120)), 250, 200, 0.5, MUCIN)
    assert where(tissue_of(pixels), "tissue")[200, 250]


def test_a_narrow_tear_leaves_one_fragment():
    pixels = cv2.line(disc(glass(), 200, 200, 2), (200, 0), (200, 399), (244, 243, 244), 3)
    assert tissue_of(pixels).fragments.max() == 1


def test_two_bites_that_graze_each_other_are_two_fragments():
    pixels = disc(disc(glass(300, 500), 120, 150, 2), 308, 150, 1.5)
    areas = np.bincount(tissue_of(pixels).fragments.ravel())[1:] * 0.008**2
    assert areas == pytest.approx([2, 1.5], rel=0.03)


@pytest.mark.parametrize("shape", [(1, 1), (2, 301), (67, 5)])
def test_rasters_have_the_shape_of_the_overview(shape):
    tissue = tissue_of(np.full((*shape, 3), MUCOSA, np.uint8), min_fragment_mm2=0)
    rasters = tissue.labels, tissue.fragments, tissue.white, tissue.cellularity
    assert {raster.shape for raster in rasters} == {shape}
    assert tissue.outline(1).is_valid
