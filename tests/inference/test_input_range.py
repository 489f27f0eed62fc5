import pytest

import napari_ibd as ibd
from napari_ibd.demo.run import MODEL, draw


@pytest.fixture(scope="module")
def normal(tmp_path_factory):
    return draw("colon-b.tiff", tmp_path_factory.mktemp("normal"))


@pytest.mark.parametrize(("std", "warnings"), [(1, 0), (1 / 255, 3), (255, 3)])
def test_a_trained_model_fed_the_wrong_range_is_warned_of(normal, std, warnings):
    result = ibd.predict(normal, [ibd.load_model(MODEL).retiled(std=[std] * 3)], cam=False)
    assert sum("input range" in note for note in result.notes) == warnings
