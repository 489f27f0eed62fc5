import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from slidemaking import MPP, SPOT, biopsy_pixels
from tissue.drawing import disc, glass, tissue_of, where

import napari_ibd as ibd
from napari_ibd.slides.writer import write_slide
from napari_ibd.tissue.grid import lay_patches


def patches(slide, **tiling):
    return lay_patches(ibd.find_tissue(slide), ibd.Tiling(mpp=MPP, **tiling)).table


def test_each_patch_knows_its_section_tissue_and_cellularity(slide):
    table = patches(slide, size=128)
    kept = table[table["excluded"] == ""]
    assert len(table) == 8 * 18
    assert kept.groupby("section").size().to_dict() == {1: 24, 2: 24}
    assert (kept["tissue"] > 0.95).all()
    assert tuple(kept.loc[kept["cellularity"].idxmax(), ["x", "y", "size"]]) == SPOT


@pytest.mark.parametrize(
    ("rule", "quarter", "three_quarters"),
    [
        ({"measure": "tissue", "limit": 0.2}, "", ""),
        ({"measure": "tissue", "limit": 0.3}, "little tissue", ""),
        ({"measure": "white", "limit": 0.5}, "mostly white", ""),
    ],
)
def test_both_papers_rules_give_their_reason(slide, rule, quarter, three_quarters):
    reasons = patches(slide, size=256, tissue_rule=rule).set_index(["x", "y"])["excluded"]
    assert reasons[0, 0] == quarter
    assert reasons[256, 512] == three_quarters
    assert reasons[1024, 0] == "glass"


def test_overlap_sets_the_stride(slide):
    assert patches(slide, size=128, overlap=0.25)["x"].unique()[:3].tolist() == [0, 96, 192]


@pytest.fixture(scope="module")
def discs():
    """The second hangs over the slide's corner."""
    return tissue_of(disc(disc(glass(203, 301), 80, 90, 1), 290, 190, 0.8))


@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(st.integers(20, 120), st.sampled_from([0, 0.1, 0.25, 0.5]))
def test_a_patchs_share_is_that_of_the_mask_beneath_it(discs, size, overlap):
    table = lay_patches(discs, ibd.Tiling(size=size, mpp=discs.mpp, overlap=overlap)).table
    corners = (table[["x", "y"]].to_numpy() / discs.frame.downsample(discs.mpp)).astype(int)
    mask = where(discs, "tissue")
    expected = np.array([mask[y : y + size, x : x + size].sum() / size**2 for x, y in corners])
    np.testing.assert_allclose(table["tissue"], expected)
    np.testing.assert_array_equal(table["excluded"] == "", expected >= 0.2)


def test_a_patch_under_ink_is_excluded_as_pen(tmp_path):
    pixels = cv2.line(biopsy_pixels(), (0, 192), (900, 192), (20, 130, 70), 60)
    write_slide(tmp_path / "ink.tiff", pixels, MPP)
    table = patches(ibd.open_slide(tmp_path / "ink.tiff"), size=128).set_index(["x", "y"])
    assert table["excluded"][256, 128] == "pen"
    assert table["excluded"][256, 384] == ""
