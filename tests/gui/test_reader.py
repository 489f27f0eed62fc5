from importlib.resources import files
from pathlib import Path

import dask.array as da
import npe2
import pytest
from napari.components import ViewerModel
from PIL import Image
from slidemaking import biopsy_pixels
from slides.filemaking import dicom, ome_zarr, picture, real_files

import napari_ibd as ibd
from napari_ibd.gui import reader
from napari_ibd.slides.folders import SUFFIXES

MANIFEST = Path(__file__).parents[2] / "napari.yaml"

AHEAD = ("Heat", "Sections", "Calls")
"""Empty layers that wait for a result."""


def test_the_installed_manifest_is_current_and_its_commands_exist():
    installed = files("napari_ibd_manifest") / "napari.yaml"
    assert installed.read_text() == MANIFEST.read_text()
    manifest = npe2.PluginManifest.from_distribution("napari-ibd")
    manifest.validate_imports()
    assert set(manifest.contributions.readers[0].filename_patterns) == {f"*{s}" for s in SUFFIXES}


@pytest.fixture
def open_in_napari():
    """A viewer with no window does not look for plugins."""
    npe2.PluginManager.instance().discover()
    return lambda path: ViewerModel().open(path, plugin="napari-ibd")


def test_the_real_files_open_with_their_size_and_scale(data, open_in_napari):
    for path, size, mpp, _ in real_files(data):
        [layer] = open_in_napari(path)
        assert layer.data[0].shape == (*size, 3)
        assert layer.scale[0] == pytest.approx(mpp or 1, rel=1e-3)


def test_a_slide_opens_as_a_lazy_pyramid_in_microns(biopsy_file, open_in_napari):
    [layer] = open_in_napari(biopsy_file)
    assert layer.multiscale
    assert all(isinstance(level, da.Array) for level in layer.data)
    assert list(layer.scale) == [4, 4]
    assert [str(unit) for unit in layer.units] == ["micrometer"] * 2


def test_other_files_and_folders_are_left_to_other_readers(tmp_path):
    assert reader.get_reader(str(tmp_path)) is None
    assert reader.get_reader("table.csv") is None
    with pytest.raises(ibd.SlideError):
        reader.get_reader("gone.svs")("gone.svs")


def test_the_sample_opens_with_the_demos_model_chosen(window, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "user_cache_path", lambda *_: tmp_path)
    window.viewer.open_sample("napari-ibd", "colon")
    window.settle()
    assert [layer.name for layer in window.viewer.layers if layer.name not in AHEAD] == ["colon-a"]
    window.press("Analyse")
    assert window.desk.result.call("active").call == "yes"


def test_folders_that_are_slides_can_be_dropped(window, tmp_path):
    ome_zarr(tmp_path / "slides/a.ome.zarr", picture())
    dicom(tmp_path / "slides/b", picture(1), "IM{}")
    for dropped, name in [("a.ome.zarr", "a.ome.zarr"), ("b/IM0", "IM0")]:
        window.drop(tmp_path / "slides" / dropped)
        assert (window.desk.slide.path.name, window.desk.slide.width) == (name, 601)
        assert window.screenshot().std() > 10
    assert not window.complaints


def test_the_window_asks_for_a_pixel_size_and_remembers_it(open_window, tmp_path):
    Image.fromarray(biopsy_pixels()).save(tmp_path / "a.jpg", dpi=(300, 300))
    window = open_window()
    window.drop(tmp_path / "a.jpg")
    assert "84.7 µm/px, which is not believable" in window.dock.analyse.summary.text()
    window.dock.analyse.mpp.setValue(4)
    window.press("Set")
    window.close()
    window = open_window()
    window.drop(tmp_path / "a.jpg")
    assert window.desk.slide.mpp == 4


def test_levels_are_made_behind_the_window(window, tmp_path, monkeypatch):
    monkeypatch.setattr("napari_ibd.slides.slide.MOST_PIXELS_AT_ONCE", 1000)
    Image.fromarray(picture(width=4200, height=1000)).save(tmp_path / "a.jpg")
    shown = []
    window.desk.slide_changed.connect(lambda: shown.append(len(window.viewer.layers)))
    window.drop(tmp_path / "a.jpg")
    assert not any(shown)
    [layer] = window.viewer.layers
    assert [level.shape[1] for level in layer.data] == [4200, 2100, 1050]
    assert window.screenshot().std() > 10
    for downsample, level in [(1.7, 0), (1.9, 1)]:
        window.viewer.scene.camera.zoom = 1 / downsample
        window.screenshot()
        assert layer.data_level == level
