import numpy as np
import pytest
from slidemaking import lively

import napari_ibd as ibd
from napari_ibd.inference import int8


@pytest.fixture(scope="module")
def model():
    return lively("resnet18", ["a"]).retiled(size=64, mpp=4)


@pytest.fixture(scope="module")
def exact(model, biopsy_file):
    return ibd.predict(biopsy_file, [model]).scores[0].arrays


def test_int8_stays_near_full_precision(slide, model, exact):
    [quick] = ibd.predict(slide, [model], precision="int8").scores
    assert quick.made["precision"] == "int8"
    for name in ("embedding-0", "cam-0"):
        assert (
            0 < np.linalg.norm(quick.arrays[name] - exact[name]) / np.linalg.norm(exact[name]) < 0.1
        )


def test_int8_that_strays_gives_way_to_full_precision(slide, model, exact, monkeypatch):
    monkeypatch.setattr(int8, "LOG_ODDS", 1e-9)
    result = ibd.predict(slide, [model], precision="int8")
    np.testing.assert_array_equal(
        result.logits("a")[result.scores[0].numbers], exact["logits-0"][:, 0]
    )
    assert any("int8 strayed" in note for note in result.notes)


def test_another_network_runs_in_full_precision_and_says_so(slide):
    result = ibd.predict(slide, [lively("section-cnn", ["a"])], precision="int8")
    assert any("only ResNet18" in note for note in result.notes)
