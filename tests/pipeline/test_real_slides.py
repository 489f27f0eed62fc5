import pytest

import napari_ibd as ibd
from napari_ibd.demo.run import MODEL


@pytest.mark.parametrize(
    "name", ["crohn-a", "crohn-b", "eosinophilic-esophagitis", "ischemic-colitis"]
)
def test_the_demos_model_scores_real_slides_and_calls_nothing(data, name):
    slide = ibd.open_slide(data / "gut" / f"{name}.tiff", 0.5 if "ischemic" in name else None)
    result = ibd.predict(slide, [ibd.load_model(MODEL)])
    assert result.patches["p_active"].count() > 20
    assert (result.sections.filter(like="_call") == "not assessed").all(axis=None)
