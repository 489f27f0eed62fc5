import numpy as np
import pytest

import napari_ibd as ibd
from napari_ibd.demo.biopsy import Biopsy
from napari_ibd.demo.cohort import FINDINGS
from napari_ibd.demo.run import MODEL


@pytest.mark.parametrize(
    "biopsy", [Biopsy(400, sections=1, mpp=2), Biopsy(401, active=True, chronic=True, sections=1)]
)
def test_on_unseen_slides_calls_are_right_and_heat_lies_in_the_lesions(biopsy, tmp_path):
    lesions = biopsy.write(tmp_path / "slide.tiff")
    result = ibd.predict(tmp_path / "slide.tiff", [ibd.load_model(MODEL)])
    for finding in FINDINGS:
        heat = result.cam(finding)
        assert result.call(finding).call == ("yes" if biopsy.abnormal else "no")
        assert (np.nanmax(heat) > 1) == biopsy.abnormal
        if biopsy.abnormal:
            peak = np.unravel_index(np.nanargmax(heat), heat.shape)
            assert getattr(lesions, finding)[
                *(np.add(peak, 0.5) * heat.mpp / lesions.mpp).astype(int)
            ]
