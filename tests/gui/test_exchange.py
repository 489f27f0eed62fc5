import json

import numpy as np
import pytest
import shapely
import timm
from exchange.drawn import answers, feature, geojson
from PIL import Image
from qtpy.QtWidgets import QComboBox, QFileDialog
from safetensors.torch import save_file
from slidemaking import SPOT, spotter

import napari_ibd as ibd
from napari_ibd.exchange.export import FORMATS
from napari_ibd.models.config import Feed
from napari_ibd.models.wsinfer.config import WsinferConfig


@pytest.fixture
def choose(window, monkeypatch):
    """An entry of the Files menu, and the answer to its file dialog."""

    def choose(text, path):
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
        menu = window.dock.exchange.menu()
        menu.aboutToShow.emit()
        entries = [
            e for top in menu.actions() for e in (top.menu().actions() if top.menu() else [top])
        ]
        [entry] = [entry for entry in entries if entry.text().startswith(text)]
        assert entry.toolTip() != entry.text()
        entry.trigger()
        window.settle()

    return choose


def test_dropped_annotations_and_heatmaps_show_on_the_slide(window, study, biopsy_file, tmp_path):
    ring = shapely.Point(450, 400).buffer(150)
    drawn = geojson(tmp_path / "a.geojson", feature(ring, "Ulcer"), feature(ring, name="odd"))
    window.drop(drawn)
    assert "goes into a study" in window.complaints.pop()
    study.add(biopsy_file)
    window.desk.rater = "A"
    window.drop(study.folder)
    bare = window.screenshot()
    window.drop(drawn)
    boxes = window.dock.exchange.importing.dialog.findChildren(QComboBox)
    assert [box.currentText() for box in boxes] == ["Ulcer", "skip"]
    boxes[1].setCurrentText("chronic: no")
    window.press("Import")
    assert answers(study) == [("Ulcer", "yes"), ("chronic", "no")]
    assert "2 ratings of biopsy.tiff by A" in window.dock.footer.notice.text()
    assert window.desk.finding == "Ulcer"
    assert (window.screenshot() != bare).any()
    (tmp_path / "a.csv").write_text("minx,miny,width,height,prob_Tumor\n1500,300,300,300,1\n")
    window.drop(tmp_path / "a.csv")
    window.press("Import")
    at = window.on_canvas(1650, 450)
    assert window.desk.overlay.title == "Probability of Tumor"
    assert window.screenshot()[at.y(), at.x(), 2] < bare[at.y(), at.x(), 2] - 40
    assert not window.complaints


def test_the_menu_exports_every_format_and_the_view(window, choose, study, slide, tmp_path):
    ibd.predict(slide, [spotter()], study=study)
    study.rate(slide, patch=SPOT, finding="active", value=True, rater="A")
    window.drop(study.folder)
    for name, format in FORMATS.items():
        choose(format.title, tmp_path / name)
        assert any((tmp_path / name).iterdir())
    window.dock.camera.fit((300, 300, 600, 600))
    choose("Save the view", tmp_path / "figure")
    pixels = np.array(Image.open(tmp_path / "figure.png").convert("RGB")).astype(int)
    assert (pixels[..., 1] > pixels[..., 2] + 20).mean() > 0.02
    assert not window.complaints


def test_a_dropped_wsinfer_model_is_imported_and_can_leave_again(
    window, choose, tmp_path, monkeypatch
):
    (zoo := tmp_path / "zoo").mkdir()
    config = WsinferConfig.of(Feed(size=64), "test_resnet", ["a", "b"])
    (zoo / "config.json").write_text(config.model_dump_json())
    save_file(
        timm.create_model("test_resnet", num_classes=2).state_dict(), zoo / "model.safetensors"
    )
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "ours"), ""))
    window.drop(zoo)
    assert window.dock.analyse.models.folders == [tmp_path / "ours"]
    choose("For WSInfer", tmp_path)
    exported = json.loads((tmp_path / "ours-wsinfer" / "b" / "config.json").read_text())
    assert exported["class_names"] == ["not b", "b"]
    choose("As ONNX", tmp_path)
    assert (tmp_path / "ours.onnx").is_file()
    assert not window.complaints
