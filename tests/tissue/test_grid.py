import cv2
import pytest
from slidemaking import MPP, SPOT, biopsy_pixels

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


def test_a_patch_under_ink_is_excluded_as_pen(tmp_path):
    pixels = cv2.line(biopsy_pixels(), (0, 192), (900, 192), (20, 130, 70), 60)
    write_slide(tmp_path / "ink.tiff", pixels, MPP)
    table = patches(ibd.open_slide(tmp_path / "ink.tiff"), size=128).set_index(["x", "y"])
    assert table["excluded"][256, 128] == "pen"
    assert table["excluded"][256, 384] == ""
