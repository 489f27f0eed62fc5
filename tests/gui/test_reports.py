from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QFileDialog
from slidemaking import spotter

import napari_ibd as ibd


def test_the_menu_writes_a_patients_report_and_opens_it(
    window, study, biopsy_file, tmp_path, monkeypatch
):
    opened, page = [], tmp_path / "à lire.html"
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url.toLocalFile()))
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "à lire"), ""))
    menu = window.dock.exchange.menu()

    def choose(text):
        menu.aboutToShow.emit()
        [entry] = [entry for entry in menu.actions() if entry.text() == f"{text}…"]
        entry.trigger()
        window.settle()

    ibd.predict(biopsy_file, [spotter()], study=study)
    window.drop(study.folder)
    choose("Report of this patient")
    assert not opened
    study.describe(biopsy_file, patient="Quirke")
    choose("Report of this patient")
    assert "<title>Patient Quirke" in page.read_text(encoding="utf-8")
    choose("Report of the study, with codes")
    assert "Quirke" not in page.read_text(encoding="utf-8")
    assert (opened, window.complaints) == ([page.as_posix()] * 2, [])
