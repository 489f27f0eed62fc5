from importlib.resources import files
from pathlib import Path

import dask.array as da
import npe2
import pytest
from napari.components import ViewerModel
from slides.filemaking import real_files

import napari_ibd as ibd
from napari_ibd.gui import reader
from napari_ibd.slides.folders import SUFFIXES

MANIFEST = Path(__file__).parents[2] / "napari.yaml"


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
    assert len(window.viewer.layers) == 1
    window.press("Analyse")
    assert window.desk.result.call("active").call == "yes"
