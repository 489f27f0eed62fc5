import pandas as pd
from slidemaking import biopsy
from training.cohorts import write_encoder

import napari_ibd as ibd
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
