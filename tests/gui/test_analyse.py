import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from slidemaking import SPOT, biopsy, spotter

import napari_ibd as ibd
from napari_ibd.inference.engine import Engine


@pytest.fixture
def model(tmp_path):
    spotter().save(tmp_path / "spotter")
    return tmp_path / "spotter"


def heat_box(window):
    """Where the screenshot is yellow or green, which no tissue is: left, top, right, bottom."""
    picture = window.screenshot()
    rows, columns = np.nonzero(picture[..., 1] > picture[..., 2] + 12)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1] if len(rows) else None


def spot_box(window):
    x, y, side = SPOT
    first, last = window.on_canvas(x, y), window.on_canvas(x + side, y + side)
    return [first.x(), first.y(), last.x(), last.y()]


def test_from_drop_to_heat_that_lies_on_its_patch(window, biopsy_file, model):
    window.drop(biopsy_file, model)
    assert window.viewer.canvas.overlays.scale_bar.visible
    assert heat_box(window) is None
    window.press("Analyse")
    assert "CPU" in window.dock.footer.device.text()
    assert window.dock.legend.title.text() == "Grad-CAM for active"
    cam, spot = heat_box(window), spot_box(window)
    assert cam == pytest.approx(spot, abs=(spot[2] - spot[0]) / 3)

    window.choose(window.dock.display.kind, "Probability")
    assert heat_box(window) == pytest.approx(spot_box(window), abs=1.5)
    window.dock.camera.magnification, window.dock.camera.centre = 4, (430, 470)
    assert heat_box(window) == pytest.approx(spot_box(window), abs=1.5)

    QTest.mouseMove(window.dock.canvas, window.on_canvas(450, 450))
    window.qtbot.waitUntil(lambda: window.dock.legend.reading.text() == "probability 1.00")
    QTest.keyPress(window.dock.canvas, Qt.Key.Key_H)
    assert heat_box(window) is None
    QTest.keyRelease(window.dock.canvas, Qt.Key.Key_H)
    assert heat_box(window)
    assert not window.complaints


def test_each_step_runs_alone_and_a_new_rule_runs_no_network(
    window, biopsy_file, model, monkeypatch
):
    window.drop(biopsy_file, model)
    tab = window.dock.analyse
    for step, action, told, layer in [
        ("Tiling", "Show the patches", "48 patches are kept", "Patches"),
        ("Artifact filter", "Show the artifacts", "Artifacts on the slide: none", "Artifacts"),
        ("Inference", "Score this slide", "active: no", "Grad-CAM for active"),
    ]:
        window.press(f"▸ {step}")
        window.press(action)
        window.press(f"▾ {step}")
        assert told in tab.summary.text()
        assert window.viewer.layers[layer].visible
    monkeypatch.delattr(Engine, "_read_and_run")
    window.press("▸ Aggregation")
    tab.aggregation.kind.value, tab.aggregation.k.value = "top-k", 1
    window.press("Make the calls")
    assert list(window.viewer.layers["Calls"].text.values) == [
        "Section 1 · active: yes",
        "Section 2 · active: no",
    ]
    assert ibd.open_study(window.desk.study.folder).result(biopsy_file).call("active").call == "yes"


def test_heat_streams_in_and_cancel_leaves_no_half_result(window, biopsy_file, model, monkeypatch):
    from threading import Event

    from napari_ibd.gui.analyse import running

    score, go_on = Engine.score, Event()

    def stalling(*given):
        for count in score(*given):
            yield count
            go_on.wait(60)

    monkeypatch.setattr(running, "REDRAW_EVERY_S", 0)
    monkeypatch.setattr(Engine, "score", stalling)
    window.drop(biopsy_file, model)
    window.dock.analyse.analyse.click()
    heat, cancel = window.dock.layers, window.dock.footer.cancel
    window.qtbot.waitUntil(
        lambda: bool(heat.heat) and np.isfinite(heat.heat[0].source[:]).any(), timeout=60_000
    )
    assert window.desk.unfinished
    window.qtbot.waitUntil(cancel.isVisible)
    cancel.click()
    go_on.set()
    window.settle()
    assert window.desk.result is None
    assert window.desk.study.result(biopsy_file) is None


def test_bad_input_is_a_notice_and_the_rest_is_analysed(window, tmp_path, model):
    folder = tmp_path / "case"
    biopsy(folder / "b.tiff")
    biopsy(folder / "c.tiff", seed=1, mpp=None)
    (folder / "a.svs").touch()
    window.drop(folder)
    window.press("Analyse")
    empty, unknown = window.complaints
    assert "a.svs: the file is empty" in empty
    assert "c.tiff: its µm/px is unknown" in unknown
    assert unknown in window.dock.footer.notice.text()
    assert "lymphoid tissue scores high too" in window.dock.legend.caution.text()

    first, second = window.desk.catalogue.items
    for _ in range(3):
        for slide in (first, second):
            window.desk.show(slide)
            window.dock.camera.magnification *= 3
            window.screenshot()
    window.dock.analyse.mpp.setValue(4)
    window.press("Set")
    window.press("Analyse")
    assert len(window.desk.result.sections) == 2

    (model / "weights.safetensors").write_bytes(b"")
    window.drop(model)
    window.press("Analyse")
    assert "spotter: the model is damaged" in window.complaints[-1]


def test_a_study_follows_a_command_that_runs_beside_it(window, biopsy_file):
    window.drop(biopsy_file)
    ibd.predict(biopsy_file, [spotter()], study=window.desk.study.folder)
    window.qtbot.waitUntil(lambda: window.desk.result is not None, timeout=10_000)
    assert window.desk.finding == "active"


def test_the_dock_fills_its_height_after_other_docks_were_opened(open_window):
    open_window().close()
    dock = open_window().dock
    assert dock.height() - dock.footer.geometry().bottom() < 10
