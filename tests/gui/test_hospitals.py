import numpy as np
import pandas as pd
from slidemaking import MUCOSA, SPOT, biopsy, spotter
from training.cohorts import write_encoder

from napari_ibd.inference.engine import Engine
from napari_ibd.models.network import Device
from napari_ibd.training.cache import VARIABLE
from napari_ibd.training.guard import guarded, summarise

ON_SPOT, PLAIN = np.add(SPOT[:2], 64), (640, 256)


def around(window, point):
    at = window.on_canvas(*point)
    return window.screenshot()[at.y() - 10 : at.y() + 10, at.x() - 10 : at.x() + 10]


def knows_only_mucosa():
    model, pixels = spotter(), np.full((4, 128, 128, 3), MUCOSA, np.uint8)
    [outputs] = Engine([model], Device("cpu", "CPU")).run(model, pixels)
    patches = pd.DataFrame({"patient": range(4), "train": 1})
    return guarded(model, summarise(outputs.embedding, patches), pixels)


def test_unfamiliar_tissue_is_hatched_and_the_stain_can_be_changed(window, tmp_path):
    knows_only_mucosa().save(tmp_path / "model")
    window.drop(biopsy(tmp_path / "a.tiff"), tmp_path / "model")
    window.press("Analyse")
    layers, box = window.dock.layers, window.dock.display.stain.box
    layers.set_opacity(0)
    hatched = around(window, ON_SPOT), around(window, PLAIN)
    layers.hide_overlays(True)
    assert (hatched[0] < around(window, ON_SPOT) - 20).any()
    assert (hatched[1] == (scanned := around(window, PLAIN))).all()

    window.choose(box, "Haematoxylin")
    red, _, blue = around(window, PLAIN).mean((0, 1))
    assert blue > red + 10
    window.choose(box, "Macenko")
    assert np.abs(around(window, PLAIN) - scanned).mean() > 10
    window.drop(biopsy(tmp_path / "b.tiff", seed=1))
    assert layers["stain"].visible
    window.choose(box, "As scanned")
    assert not layers["stain"].visible
    assert not window.complaints


def test_the_train_tab_audits_a_table(window, tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(tmp_path / "cache"))
    rows = [(biopsy(tmp_path / f"{n}.tiff", n % 2, n).name, n, n % 2, "East") for n in range(4)]
    table = pd.DataFrame(rows, columns=["slide", "patient", "active", "hospital"])
    table.to_csv(tmp_path / "cohort.csv", index=False)
    window.drop(tmp_path / "cohort.csv")
    tab = window.dock.train
    tab.expert.encoder.value = write_encoder(tmp_path / "encoder", "test_resnet")
    tab.expert.more.value = "size=64 mpp=16"
    window.press("Audit")
    assert "one hospital only" in tab.text.toPlainText()
    assert tab.report.isVisible()
    assert (window.desk.study.folder / "audits/audit-1/audit.html").exists()
