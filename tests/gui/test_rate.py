import numpy as np
import pytest
from planting import NAME, planted_slide
from qtpy.QtCore import QAbstractItemModel, QObject, Qt
from qtpy.QtWidgets import QApplication, QFileDialog, QMessageBox
from shapely import Point, box
from slidemaking import LESION, MUCOSA, SPOT, biopsy, spotter

import napari_ibd as ibd
from napari_ibd.review.rounds.round import find_round


def begin(window, rater):
    window.tab("Rate")
    window.press("Rate blind")
    start(window, rater)


def start(window, rater):
    window.dock.rate.cover.name.clear()
    window.type(window.dock.rate.cover.name, rater)


def shows_lesion(window):
    return (np.abs(window.screenshot() - LESION).max(-1) < 25).mean() > 0.002


def all_words(window):
    """What any widget, action, list or layer of the program holds as text, seen or not."""
    window.settle()
    owners = [own for own in QApplication.allWidgets() if window.qt.isAncestorOf(own)]
    owners += [window.qt, *window.qt.findChildren(QObject)]
    texts = ("text", "plainText", "toolTip", "statusTip", "windowTitle", "placeholderText")
    words = [owner.property(name) for owner in owners for name in texts]
    words += [owner.text() for owner in owners if type(owner).__name__ == "QElidingLabel"]
    for model in window.qt.findChildren(QAbstractItemModel):
        words += [model.data(index) for index in cells(model)]
    viewer = window.viewer
    words += [(own.name, own.metadata, own.source, own.data) for own in viewer.layers]
    return str([*words, viewer.title, viewer.status, viewer.tooltip.text]).casefold()


def cells(model):
    every = Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchRecursive
    starts = filter(lambda index: index.isValid(), (model.index(0, n) for n in range(4)))
    return [cell for at in starts for cell in model.match(at, Qt.DisplayRole, "", -1, every)]


@pytest.fixture
def drawn(study, biopsy_file):
    ibd.predict(biopsy_file, study=study)
    return ibd.new_round(study)


def test_two_raters_reach_a_kappa_and_a_consensus(window, study, tmp_path):
    for number in range(2):
        ibd.predict(biopsy(tmp_path / f"{number}.tiff", seed=number), study=study)
    window.drop(study.folder)
    window.tab("Rate")
    window.press("Draw the round")
    for rater, misses in (("Ann", 0), ("Ben", 1)):
        begin(window, rater)
        for _ in range(4):
            lesion = shows_lesion(window)
            window.keys(*("YYNN" if lesion and not misses else "N"), "Return")
            misses -= lesion and misses
        window.press("Leave the round")
    blind = study.ratings()
    assert (len(blind), blind["blind"].all(), (blind["seconds"] > 0).all()) == (32, True, True)
    # They agree on 3 of 4, and by chance on half.
    kappas = ibd.agreement(study)
    assert [own.kappa for own in kappas if own.finding == "active"] == [pytest.approx(0.5)]
    assert "0.50 moderate" in all_words(window)
    window.press("Settle them")
    assert window.dock.rate.agreement.settling.answers.text() == "Ann: Yes;  Ben: No"
    assert box(*window.dock.camera.view).contains(Point(SPOT[:2]))
    window.press("Yes")
    window.press("Yes")
    settled = study.ratings().query("rater == 'consensus'")
    assert settled[["finding", "value"]].to_numpy().tolist() == [
        ["abnormal", "yes"],
        ["active", "yes"],
    ]
    assert (ibd.agreement(study), window.complaints) == (kappas, [])


def test_a_patients_name_is_nowhere_in_a_blind_round_or_its_pack(window, tmp_path):
    slide = planted_slide(tmp_path)
    study = ibd.open_study(tmp_path / NAME / f"{NAME} study")
    ibd.predict(slide, [spotter()], study=study)
    study.describe(slide, patient=NAME, site="ileum")
    study.rate(slide, section=1, finding="active", value=True, rater="Ben", note=NAME)
    ibd.new_round(study, NAME, repeats=1)
    window.drop(study.folder)
    window.viewer.open(slide, plugin="napari-ibd")
    window.viewer.add_points(name=NAME, units=("um", "um"))
    window.viewer.title = NAME
    window.drop(slide.with_name("cohort.csv"), tmp_path / NAME / "missing.svs")
    window.dock.review.worklist.search.setText(NAME)
    window.dock.review.more.menu()._show_history()
    window.dock.window().activateWindow()
    assert all_words(window).count(NAME.casefold()) > 20

    begin(window, "Ann")
    window.keys("Y")
    [layer] = window.viewer.layers
    assert (layer.name in find_round(study).by_code, layer.source.path) == (True, None)
    assert "site: ileum" in all_words(window)
    window.qt.status_thread.status_and_tooltip_changed.emit((NAME, NAME))  # One that comes late.
    assert NAME.casefold() not in all_words(window)
    assert (window.desk.study, window.desk.result) == (None, None)

    pack = ibd.pack_round(study, tmp_path / "pack").folder
    secrets = [NAME, NAME.upper(), NAME.lower(), study.slides()[0].fingerprint, tmp_path.name]
    for file in pack.iterdir():
        content = file.name.encode() + file.read_bytes()
        assert not [
            s for s in secrets for as_ in ("utf-8", "utf-16-le") if s.encode(as_) in content
        ]

    window.complaints.clear()
    window.drop(slide)
    window.viewer.open(slide, plugin="napari-ibd")
    slide.write_bytes(b"damaged")
    window.keys("S")
    slide.unlink()
    window.keys("S")
    (study.folder / "study.sqlite").rename(tmp_path / "away")
    window.keys("Esc")
    window.press("Start")
    assert len(set(window.complaints)) == 4
    assert NAME.casefold() not in all_words(window) + str(window.complaints).casefold()

    (tmp_path / "away").rename(study.folder / "study.sqlite")
    window.press("Leave the round")
    assert (window.desk.study.folder, window.viewer.title) == (study.folder, NAME)
    assert NAME in window.viewer.layers


def test_a_closed_window_resumes_blind_at_the_first_that_is_not_done(open_window, study, drawn):
    first = open_window()
    first.drop(study.folder)
    begin(first, "Ann")
    done = first.desk.slide.fingerprint
    first.keys("N", "Return", "K")
    assert first.desk.slide.fingerprint == done
    first.close()
    window, shown = open_window(), []
    window.desk.slide_changed.connect(lambda: shown.append(window.desk.slide))
    window.drop(study.folder)
    window.press("Resume")
    assert {slide.fingerprint for slide in shown if slide} == drawn.by_code.keys() - {done}


def test_a_rater_is_taken_to_the_tissue_and_gives_the_seat_back(window, study, biopsy_file):
    ibd.predict(biopsy_file, study=study)
    ibd.new_round(study, scope="slide")
    window.drop(study.folder)
    window.type(window.dock.rater.name, "Olga")
    begin(window, "Ann")
    camera, middle = window.dock.camera, window.desk.slide.width / 2
    window.keys("Space", "Space")
    assert window.dock.rate.rating.fragment.text() == "Fragment 2 of 2 (Space)"
    assert camera.centre[0] > 1.5 * middle
    window.keys("F")
    window.press("20x")
    assert (np.abs(window.screenshot() - MUCOSA).max(-1) < 25).mean() > 0.2
    window.keys("Esc")
    window.press("Leave the round")
    assert window.desk.rater == "Olga"


def test_an_answer_that_was_not_saved_is_not_shown(window, study, drawn, tmp_path):
    window.drop(study.folder)
    begin(window, "Ann")
    (study.folder / "study.sqlite").rename(tmp_path / "away")
    yes = window.dock.rate.rating.questions.boxes[0].buttons["yes"]
    yes.click()
    assert not yes.isChecked()
    assert "not saved" in window.complaints[0]
    (tmp_path / "away").rename(study.folder / "study.sqlite")
    yes.click()
    assert (yes.isChecked(), len(study.ratings())) == (True, 1)


def test_a_graded_pack_goes_out_and_its_answers_come_back(
    window, study, biopsy_file, tmp_path, monkeypatch
):
    ibd.predict(biopsy_file, study=study)
    ibd.new_round(study, form="robarts")
    asked, places = [], iter([tmp_path / "pack", tmp_path / "back.json"])
    yes = QMessageBox.StandardButton.Yes
    monkeypatch.setattr(QMessageBox, "question", lambda *said: asked.append(said[2]) or yes)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(next(places)), ""))
    window.drop(study.folder)
    window.tab("Rate")
    window.press("Pack…")
    assert "kB" in asked[0]
    window.drop(tmp_path / "pack")
    start(window, "Cy")
    window.keys("1", "9", "2", "0", "0")
    assert window.dock.rate.rating.totals.text().endswith(": 5")
    window.keys("Esc")
    window.press("Finish…")
    window.press("Leave the round")
    window.drop(tmp_path / "back.json")
    assert study.ratings()["value"].tolist() == [1, 2, 0, 0]
    assert "Cy 1 of 2" in window.dock.rate.lobby.summary.text()
    assert not window.complaints
