import numpy as np
import pytest
from evaluation.simulation import simulate, single_patches

from napari_ibd.evaluation.calibration import calibrate
from napari_ibd.inference.aggregation import probability
from napari_ibd.models.config import Calibration


def test_overconfident_logits_are_scaled_back():
    rng = np.random.default_rng(0)
    honest = rng.normal(0, 2, 8000)
    calibration = calibrate(single_patches(4 * honest + 6, rng.random(8000) < probability(honest)))
    assert (calibration.scale, calibration.shift) == pytest.approx((0.25, -1.5), rel=0.06)


def test_four_separable_patches_give_no_certainty():
    logits = np.array([-40.0, -40, 40, 40])
    calibration = calibrate(single_patches(logits, [0, 0, 1, 1]))
    assert probability(calibration(logits)) == pytest.approx([0.25, 0.25, 0.75, 0.75], abs=1e-3)


@pytest.mark.parametrize(
    ("logits", "truths"), [([1.0, 2], [1, 1]), ([3.0, 3], [0, 1]), ([1.0], [np.nan]), ([], [])]
)
def test_logits_stay_as_they_are_with_nothing_to_learn_from(logits, truths):
    assert calibrate(single_patches(logits, truths)) == Calibration()


def test_a_wrong_model_is_not_turned_round():
    assert calibrate(single_patches([2.0, 1, -1, -2], [0, 0, 1, 1])).scale > 0


def test_attention_does_not_blame_normal_patches_of_abnormal_sections():
    def normal_patch(attention):
        return probability(calibrate(simulate(attention=attention))(-3))

    assert normal_patch(attention=True) < 0.02 < 0.1 < normal_patch(attention=False)
