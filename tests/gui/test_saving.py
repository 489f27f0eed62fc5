import pytest
from archives import archive
from slidemaking import SPOT, spotter

import napari_ibd as ibd


@pytest.fixture
def reviewing(window, study, tmp_path):
    ibd.predict_all(archive(tmp_path / "lames de Zoë", 2), [spotter()], study=study)
    window.drop(study.folder)
    window.type(window.dock.rater.name, "Ada")
    window.tab("Review")
    window.desk.show(study.slides()[0].fingerprint)
    window.settle()
    return window


def test_edits_stay_with_their_slide_when_the_user_moves_on_at_once(reviewing, study):
    desk, edits, (_, second) = reviewing.desk, reviewing.dock.review.edits, study.slides()
    reviewing.drag((448, 448))
    edits.rate("yes")
    desk.show(second.fingerprint)
    assert not desk.sheet.ratings
    edits.rate("no")
    reviewing.settle()
    rows = study.ratings()[["slide", "x", "value"]].astype(object).fillna("")
    assert rows.to_numpy().tolist() == [["00.tiff", SPOT[0], "yes"], ["01.tiff", "", "no"]]
    assert [rating.value for rating in desk.sheet.ratings] == ["no"]


def test_a_study_that_is_briefly_unreadable_is_never_shown_as_empty(reviewing, study, tmp_path):
    desk, file, (first, second) = reviewing.desk, study.folder / "study.sqlite", study.slides()
    reviewing.keys("Y")
    aside = file.rename(tmp_path / "aside")
    with desk.noticing():
        desk.show(second.fingerprint)
    reviewing.keys("N")
    assert "study.sqlite" in reviewing.complaints[-1]
    assert (desk.slide.fingerprint, len(desk.sheet.ratings)) == (first.fingerprint, 1)
    aside.rename(file)
    desk.show(second.fingerprint)
    reviewing.keys("N")
    assert study.ratings()["value"].tolist() == ["yes", "no"]
