from importlib.util import find_spec

import numpy as np
import pytest

import napari_ibd as ibd
from napari_ibd.models.devices import choose_device
from napari_ibd.models.keras import libraries


@pytest.fixture
def keras():
    if not find_spec("tensorflow"):
        pytest.skip("install the tensorflow extra")
    libraries.keras().utils.set_random_seed(0)
    return libraries.keras()


@pytest.fixture
def imported(keras, tmp_path):
    """Imports a Keras model or file, and loads it back from its folder."""

    def imported(source, suffix=".keras", **options):
        if isinstance(source, keras.Model):
            source.save(tmp_path / f"saved{suffix}")
            source = tmp_path / f"saved{suffix}"
        ibd.import_model(source, tmp_path / "model", **{"mpp": 8, "input_range": "0-1"} | options)
        return ibd.load_model(tmp_path / "model")

    return imported


@pytest.fixture
def answers():
    """A model's outputs for some new images, and those images from 0 to 1."""

    def answers(model):
        feed, rng = model.config.feed, np.random.default_rng(7)
        images = rng.random((3, feed.size, feed.size, 3)) * rng.random((3, 1, 1, 3))
        pixels = (images * 255).astype(np.uint8)
        outputs = model.networks[0].runner(feed, choose_device("cpu"))(pixels, True)
        return outputs, pixels / np.float32(255)

    return answers
