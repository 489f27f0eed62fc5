import cv2
import pytest
import shapely
from slidemaking import MPP, biopsy_pixels, spotter, zero_tile

import napari_ibd as ibd
from napari_ibd.reports.overlay import Overlay
from napari_ibd.review.history import History
from napari_ibd.slides.writer import write_slide
from napari_ibd.study.cohort.stored import survey_study

PATCH = shapely.box(256, 128, 382, 254)
FIRST_SECTION = shapely.box(0, 0, 1000, 1024)
TILING = ibd.Tiling(size=128, mpp=MPP)


def reasons(result):
    return result.patches.set_index(["x", "y"])["excluded"]


def test_a_painted_artifact_is_lost_kept_by_the_study_and_undone(study, slide):
    before = ibd.predict(slide, [spotter()], study=study)
    study.paint(slide, PATCH, "fold", "Ada")
    result = ibd.open_study(study.folder).result(slide)
    changed = reasons(result)[reasons(result) != reasons(before)]
    assert changed.to_dict() == {(256, 128): "fold"}
    assert result.patches["p_active"].count() == before.patches["p_active"].count() - 1
    assert result.sections["lost_mm2"].tolist() == pytest.approx([0.26, 0], abs=0.01)
    assert result.sections["lost_to"].tolist() == ["fold 0.26 mm²", ""]
    assert not result.sections["mostly_lost"].any()
    History(study.journal, "Ada").undo()
    assert study.result(slide).sections.equals(before.sections)


def test_a_section_that_is_painted_out_is_flagged_and_not_assessed(study, slide):
    study.paint(slide, FIRST_SECTION, "blur")
    result = ibd.predict(slide, [spotter()], study=study)
    assert result.sections["mostly_lost"].tolist() == [True, False]
    assert result.sections["active_call"].tolist() == ["not assessed", "no"]
    assert result.notes[0].startswith("Section 1 lost most of its tissue, 100%: blur")


def test_tissue_given_back_is_scored_and_glass_stays_glass(study, tmp_path):
    pixels = cv2.line(biopsy_pixels(), (0, 192), (900, 192), (20, 130, 70), 60)
    write_slide(tmp_path / "ink.tiff", pixels, MPP)
    slide = study.add(tmp_path / "ink.tiff")
    assert reasons(ibd.predict(slide, [spotter()], study=study))[256, 128] == "pen"
    study.paint(slide, FIRST_SECTION, "no artifact")
    result = ibd.predict(slide, [spotter()], study=study)
    assert result.patches.set_index(["x", "y"])["p_active"][256, 128] >= 0
    assert reasons(result)[512, 768] == "glass"
    assert result.sections["lost_mm2"][0] == 0


def test_painted_tissue_joins_what_it_touches_or_else_the_nearest_section(study, slide):
    study.paint(slide, shapely.box(760, 128, 896, 256), "tissue")
    study.paint(slide, shapely.box(1920, 768, 2048, 896), "tissue")
    result = ibd.predict(slide, study=study, tiling=TILING)
    assert result.sections["fragments"].tolist() == [1, 2]
    table = result.patches.set_index(["x", "y"]).loc[[(768, 128), (1920, 768)]]
    assert table[["section", "excluded"]].to_numpy().tolist() == [[1, ""], [2, ""]]


def test_tissue_can_be_supplied_where_none_was_found(study, tmp_path):
    write_slide(tmp_path / "blank.tiff", biopsy_pixels() * 0 + 243, MPP)
    slide = study.add(tmp_path / "blank.tiff")
    study.paint(slide, PATCH, "tissue")
    result = ibd.predict(slide, study=study, tiling=TILING)
    assert result.sections["patches"].tolist() == [1]
    assert not result.notes
    study.rate(slide, section=1, finding="active", value=True, rater="Ada")


def test_later_strokes_lie_on_top_also_after_clearing_is_undone(study, slide):
    ibd.predict(slide, study=study, tiling=TILING)
    for paint in ("pen", "tissue", "dust", "bubble"):
        study.paint(slide, PATCH, paint)
    study.clear_paint(slide)
    assert reasons(study.result(slide))[256, 128] == ""
    History(study.journal, "").undo()
    assert reasons(study.result(slide))[256, 128] == "bubble"


def test_a_stored_grid_keeps_its_rule_and_its_damage(study, tmp_path):
    write_slide(path := tmp_path / "damaged.tiff", biopsy_pixels(), 1)
    zero_tile(path, 1500, 300)
    model = spotter().retiled(mpp=1, size=96, tissue_rule={"measure": "white", "limit": 0.01})
    before = reasons(ibd.predict(path, [model], study=study))
    assert {"damaged", "mostly white"} <= set(before)
    study.paint(path, shapely.box(0, 0, 50, 50), "no artifact")
    assert reasons(study.result(path)).tolist() == before.tolist()


def test_an_artifact_adds_no_cellularity_to_the_tissue_around_it(study, slide):
    study.paint(slide, shapely.box(370, 370, 526, 526), "pen")
    heat = Overlay().levels(ibd.predict(slide, study=study))[0]
    beside, afar = (heat.value_at(x * MPP, 448 * MPP) for x in (364, 200))
    assert beside == pytest.approx(afar, abs=0.02)


def test_training_takes_the_painted_mask(study, slide):
    study.paint(slide, PATCH, "pen")
    [listed] = survey_study(study, ["active"], None)[0].slides
    assert listed.edits.tissue(ibd.find_tissue(slide)).sections["lost_to"][0] == "pen 0.26 mm²"


@pytest.mark.parametrize(
    ("area", "paint", "message"),
    [
        (PATCH, "mould", "no paint 'mould'"),
        (shapely.box(-90, -90, -9, -9), "pen", "does not lie on the slide"),
        (shapely.Point(300, 300), "pen", "does not lie on the slide"),
    ],
)
def test_a_bad_stroke_is_refused(study, slide, area, paint, message):
    with pytest.raises(ibd.IbdError, match=message):
        study.paint(slide, area, paint)
    assert not study.edits(slide.fingerprint).strokes
