import sqlite3

import pytest
from gui.driving import CTRL, LEFT, NONE, SHIFT
from qtpy.QtCore import QPoint
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog
from slidemaking import SPOT, biopsy, spotter
from training.cohorts import write_encoder

import napari_ibd as ibd
from napari_ibd.models.config import Feed
from napari_ibd.training.teaching import pupil

ON_SPOT, PLAIN = (448, 448), [(192, 192), (704, 576), (1472, 192)]


@pytest.fixture
def case(tmp_path):
    biopsy(tmp_path / "case/a.tiff", lesion=False)
    biopsy(tmp_path / "case/b.tiff", seed=1)
    spotter().save(tmp_path / "spotter")
    return tmp_path / "case"


@pytest.fixture
def reviewing(window, case):
    window.drop(case / "b.tiff", case.parent / "spotter")
    window.type(window.dock.rater.name, "Ada")
    window.press("Analyse")
    window.tab("Review")
    return window


def ratings(window, *columns):
    table = ibd.open_study(window.desk.study.folder).ratings()
    return table[list(columns)].astype(object).fillna("").to_numpy().tolist()


def menu(window, text):
    more = window.dock.review.more.menu()
    more.aboutToShow.emit()
    next(action for action in more.actions() if action.text().startswith(text)).trigger()
    window.settle()


def test_a_whole_case_from_drop_to_reopening(open_window, case, tmp_path, monkeypatch):
    monkeypatch.setattr(pupil, "IMAGENET_RESNET18", write_encoder(tmp_path / "e", "test_resnet"))
    monkeypatch.setattr(pupil, "FEED", Feed(size=64, mpp=8))
    window = open_window()
    dock, desk, review = window.dock, window.desk, window.dock.review
    window.drop(case, tmp_path / "spotter")
    assert str(desk.study.folder) in dock.footer.place.text()
    window.type(dock.rater.name, "Ada")
    dock.analyse.case.selectColumn(1)
    dock.analyse.case.item(0, 1).setText("007")
    window.press("Analyse")

    window.tab("Review")
    window.qtbot.waitUntil(lambda: review.worklist.order != list(desk.catalogue.items))
    patient = review.worklist.tree.topLevelItem(0)
    assert [patient.text(0), patient.child(0).text(0), patient.childCount()] == ["007", "b.tiff", 2]
    window.keys("Shift+L", "J")
    assert desk.slide.path.name == "b.tiff"
    assert dock.camera.centre == pytest.approx(ON_SPOT)
    window.keys("T")
    window.type(review.note, "y not")
    window.keys("Y")
    assert ratings(window, "x", "value", "rater", "note") == [[SPOT[0], "yes", "Ada", "y not"]]
    assert review.status.model.text().startswith("Model: no\nin 1 of 24")
    assert review.status.reviewed.text().startswith("Reviewed: yes")
    window.keys("S", "N")
    assert ratings(window, "section", "value")[-1] == [2, "no"]
    assert [patient.text(2), patient.text(3)] == ["yes", "2/4"]
    window.keys("Ctrl+Z", "Ctrl+Z")
    assert ratings(window, "value") == []
    window.keys("Ctrl+Shift+Z")
    assert ratings(window, "value") == [["yes"]]

    window.choose(dock.display.finding, "granuloma")
    window.keys("0")
    window.press("Teach")
    for answer, points in [("yes", [ON_SPOT]), ("no", PLAIN)]:
        window.choose(review.click, f"Click: {answer}")
        for point in points:
            window.drag(point)
    assert dock.legend.title.text() == "Probability of granuloma"
    heat = dock.layers.heat[0]
    assert heat.value_at(448 * 4, 448 * 4) > 0.5 > heat.value_at(1700 * 4, 300 * 4)
    window.keys("P")
    assert desk.sheet.patches("granuloma")[review.selection.in_view].tolist() == [""]
    window.choose(dock.display.kind, "Grad-CAM for")
    x, y = dock.camera.centre
    window.qtbot.waitUntil(lambda: dock.layers.heat[0].value_at(x * 4, y * 4) >= 0, timeout=30_000)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "taught"), ""))
    window.press("Save model…")
    assert ibd.load_model(tmp_path / "taught").findings == ["granuloma"]
    assert not window.complaints

    view, made = dock.camera.view, ratings(window, "x", "finding", "value", "time")
    window.qt.close()
    window.close()
    again = open_window()
    again.drop(case)
    assert (again.desk.slide.path.name, again.desk.finding) == ("b.tiff", "granuloma")
    assert again.dock.camera.view == pytest.approx(view)
    assert again.dock.review.isVisible()
    assert not again.dock.rater.isVisible()
    assert ratings(again, "x", "finding", "value", "time") == made
    assert again.viewer.layers["Ratings"].visible


def test_many_patches_by_brush_outline_and_gallery(reviewing):
    window, gallery = reviewing, reviewing.dock.review.gallery
    view = window.dock.camera.view
    window.drag((192, 192), (400, 192), (704, 192), held=SHIFT)
    window.keys("N", "Esc")
    assert ratings(window, "y", "value") == [[128, "no"]] * 5
    window.drag((100, 650), (400, 650), (400, 920), (100, 920), held=CTRL)
    window.keys("X")
    assert ratings(window, "finding").count(["artifact"]) == 4
    assert window.dock.camera.view == pytest.approx(view)
    assert "of 20 patches" in window.dock.review.status.reviewed.text()

    window.choose(gallery.scope, "Study")
    cards = gallery.view
    first, third = (cards.visualRect(cards.rows.index(row)).center() for row in (0, 2))
    QTest.mouseClick(cards.viewport(), LEFT, NONE, first)
    QTest.mouseClick(cards.viewport(), LEFT, SHIFT, third)
    window.keys("U")
    assert set(cards.cards["mark"][:3]) <= {"unsure", "excluded"}
    assert ratings(window, "value").count(["unsure"]) == 3
    QTest.mouseClick(cards.viewport(), LEFT, NONE, first)
    QTest.mouseDClick(cards.viewport(), LEFT, NONE, first)
    assert window.dock.camera.centre == pytest.approx(ON_SPOT)
    window.keys("W")
    assert ratings(window, "value", "wrong_reason")[-1] == ["yes", True]
    plain = cards.grab().toImage()
    window.press("Grad-CAM")
    assert cards.grab().toImage().pixelColor(first) != plain.pixelColor(first)
    assert not window.complaints


def test_sections_are_redrawn_and_the_overview_moves_the_view(reviewing):
    window, overview = reviewing, reviewing.dock.overview
    menu(window, "Split off")
    window.drag((60, 645), (460, 645), (460, 950), (60, 950))
    assert window.desk.result.sections["patches"].tolist() == [20, 24, 4]
    window.drag(ON_SPOT)
    menu(window, "Merge section 1 with 3")
    assert window.desk.result.sections["patches"].tolist() == [24, 24]
    window.press("10x")
    assert window.viewer.scene.camera.zoom == pytest.approx(1)
    QTest.mouseClick(overview.map, LEFT, NONE, QPoint(overview.map.width() * 3 // 4, 10))
    assert window.dock.camera.centre[0] == pytest.approx(2304 * 3 / 4, abs=12)


def test_a_dropped_patch_is_restored_and_scored(window, case):
    spotter().retiled(size=256, tissue_rule={"limit": 0.3}).save(case.parent / "coarse")
    window.drop(case / "b.tiff", case.parent / "coarse")
    window.type(window.dock.rater.name, "Ada")
    window.press("Analyse")
    window.tab("Review")
    window.drag((200, 200))
    assert window.dock.legend.reading_at(200, 200) == "excluded: little tissue"
    window.keys("R")
    assert "probability" in window.dock.legend.reading_at(200, 200)


def test_a_rating_that_cannot_be_written_is_not_shown_as_made(reviewing, monkeypatch):
    window, connect = reviewing, sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, **kw: connect(f"{path.as_uri()}?mode=ro", uri=True, **kw)
    )
    window.keys("J", "Y")
    assert "readonly" in window.dock.footer.notice.text()
    assert set(window.dock.review.gallery.view.cards["mark"]) == {""}
    assert window.dock.review.status.reviewed.text() == "Reviewed: –"


def test_a_moved_slide_is_offered_to_be_found(reviewing, open_window, case, monkeypatch):
    reviewing.keys("J", "Y")
    folder = reviewing.desk.study.folder
    reviewing.close()
    (case / "b.tiff").rename(case / "renamed.tiff")
    window = open_window()
    window.drop(folder)
    assert "has moved" in window.dock.footer.notice.text()
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(case))
    window.press("Find…")
    assert list(window.desk.sheet.patches("active")).count("yes") == 1
