import re

import pandas as pd
from qtpy.QtWidgets import QFileDialog, QPlainTextEdit
from slidemaking import biopsy, spotter
from training.cohorts import write_encoder

import napari_ibd as ibd
from napari_ibd.reports.card import card_text
from napari_ibd.training.cache import VARIABLE


def test_from_a_dropped_table_to_a_model_that_knows_its_patients(window, tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(tmp_path / "cache"))
    rows = [
        {"slide": biopsy(tmp_path / f"{n}.tiff", n % 2, n).name, "patient": n, "active": n % 2}
        for n in range(8)
    ]
    table = pd.DataFrame(rows).assign(section=[None, 1] + [None] * 6).astype({"section": "Int64"})
    table.replace("7.tiff", "gone.tiff").to_csv(tmp_path / "cohort.csv", index=False)
    window.drop(tmp_path / "cohort.csv")
    tab = window.dock.train
    window.press("Check")
    assert "row 9" in tab.text.toPlainText()

    table.to_csv(tmp_path / "cohort.csv", index=False)
    tab.basics.validation.value = "None: fit once"
    tab.expert.encoder.value = write_encoder(tmp_path / "encoder", "test_resnet")
    tab.expert.more.value = "size=64 mpp=8"
    window.press("Train")
    assert "8 patients" in tab.text.toPlainText()
    window.press("They do")
    [folder] = window.dock.analyse.models.folders
    assert ibd.load_model(folder).findings == ["active"]
    assert "linear" in tab.text.toPlainText()

    window.tab("Analyse")
    window.press("Analyse")
    assert "trained on this patient" in window.dock.analyse.summary.text()
    window.tab("Review")
    assert "trained on this patient" in window.dock.review.status.model.text()


def test_a_drafted_cohort_evaluates_the_chosen_model(window, tmp_path, monkeypatch):
    scans = tmp_path / "scans"
    for n in range(4):
        biopsy(scans / f"P{n}_colon.tiff", n % 2, n)
    (tmp_path / "labels.csv").write_text(
        "Who;Active\n" + "".join(f"P{n};{n % 2}\n" for n in range(4))
    )
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda _, __, offered, ___: (offered, ""))
    window.tab("Train")
    tab = window.dock.train
    window.press("Draft…")
    dialog = tab.drafting
    dialog.folder.value, dialog.labels.value = scans, tmp_path / "labels.csv"
    dialog.pattern.setText("{patient}_{site}")
    dialog.match.setText("patient=Who")
    dialog.take.setText("active=Active")
    window.press("Draft")
    assert "4 rows of slide, patient, site, active" in tab.text.toPlainText()

    window.press("Evaluate")
    assert window.complaints == ["Choose the one model to evaluate, under Analyse."]
    spotter().save(tmp_path / "model")
    window.drop(tmp_path / "model")
    window.press("Evaluate")
    figures = ibd.evaluate(scans / "cohort.csv", tmp_path / "model")["active"]
    assert re.search(rf"Specificity +{figures['specificity']:.3f}", tab.text.toPlainText())
    assert "by slide of test patients:\n2 of 4 yes" in tab.text.toPlainText()
    assert (tab.report.isVisible(), window.dock.footer.banner.isVisible()) == (True, False)


def test_the_chosen_models_card_is_in_its_menu(window, tmp_path):
    spotter().save(tmp_path / "model")
    window.drop(tmp_path / "model")
    chooser = window.dock.analyse.models
    chooser.menu().aboutToShow.emit()
    [about] = [entry for entry in chooser.menu().actions() if entry.text() == "About model…"]
    about.trigger()
    window.settle()
    assert chooser.findChild(QPlainTextEdit).toPlainText() == card_text(tmp_path / "model")
