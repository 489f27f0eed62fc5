import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix
from statsmodels.stats.inter_rater import cohens_kappa

from napari_ibd.evaluation.kappa import band, cohen, fleiss


def noisy(items=60, raters=2):
    random = np.random.default_rng(1)
    return (random.integers(0, 4, (items, 1)) + random.integers(-1, 2, (items, raters))).clip(0, 3)


@pytest.mark.parametrize("weights", [None, "linear", "quadratic"])
def test_independent_items_get_the_interval_of_statsmodels(weights):
    answers = noisy()
    found = cohen(answers, np.arange(60), np.arange(4), weights)
    expected = cohens_kappa(confusion_matrix(*answers.T), wt=weights)
    assert found.kappa == pytest.approx(cohen_kappa_score(*answers.T, weights=weights))
    assert (found.low, found.high) == pytest.approx((expected.kappa_low, expected.kappa_upp))


def test_copies_of_a_patients_section_do_not_narrow_the_interval():
    once = cohen(noisy(), np.arange(60), np.arange(4))
    copies = cohen(noisy().repeat(9, 0), np.arange(60).repeat(9), np.arange(4))
    assert copies.kappa == pytest.approx(once.kappa)
    assert copies.high - copies.low == pytest.approx(once.high - once.low, rel=0.15)


@pytest.mark.parametrize(
    ("answers", "patients", "kappa", "reason"),
    [
        ([[0, 0]] * 3, "abc", None, "Every answer is the same"),
        ([[0, 1]], "a", None, "Only one item"),
        ([[0, 0], [0, 1]], "ab", 0, "same answer throughout"),
        ([[0, 0], [1, 1]], "aa", 1, "one patient"),
    ],
)
def test_what_is_undefined_says_why(answers, patients, kappa, reason):
    found = cohen(np.array(answers), np.array(list(patients)), np.arange(2))
    assert (found.kappa, found.low, reason in found.note) == (kappa, None, True)


def test_perfect_agreement_is_not_passed_off_as_certain():
    found = cohen(np.array([[0, 0], [1, 1], [1, 1]]), np.arange(3), np.arange(2))
    assert (found.kappa, "understates" in found.note) == (1, True)


def test_fleiss_matches_a_case_worked_by_hand():
    found = fleiss(np.array([[0, 0, 0], [1, 1, 1], [0, 0, 1], [0, 1, 1]] * 5), np.arange(20))
    assert found.kappa == pytest.approx((2 / 3 - 1 / 2) / (1 - 1 / 2))
    assert found.low < found.kappa < found.high


def test_a_band_begins_above_its_limit():
    assert list(map(band, [0.4, 0.41, 0.2 * 3, 0.61, 0.81])) == [
        "fair",
        "moderate",
        "moderate",
        "substantial",
        "almost perfect",
    ]
