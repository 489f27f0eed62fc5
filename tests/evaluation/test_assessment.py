import json

import numpy as np
import pandas as pd
import pytest
from evaluation.simulation import cross_validate, simulate, single_patches

from napari_ibd.core.errors import IbdError
from napari_ibd.evaluation.assessment import assess
from napari_ibd.models.config import Calibration, Rule

PLAIN = {("active", 1): (Calibration(), Rule())}


@pytest.fixture(scope="module")
def assessment():
    return cross_validate(simulate(contrast=3))


def test_each_level_has_its_own_truth_and_call():
    rows = [
        ("A", "a1", 1, [2, 2, -2], 1, 1),
        ("A", "a1", 2, [2, -2], 0, 1),  # Half is no majority.
        ("A", "a2", 1, [-2], 0, 0),
        ("B", "b1", 1, [-2, -2], np.nan, 1),
        ("C", "c1", 1, [2], np.nan, np.nan),
    ]
    columns = ["patient", "slide", "section", "logit", "section_truth", "slide_truth"]
    table = pd.DataFrame(rows, columns=columns).explode("logit")
    table = table.assign(finding="active", fold=1, site=None, attention=np.nan, unfamiliar=False)
    cases = assess(table, PLAIN).cases.query("rule == 'chosen'").groupby("level")
    found = {level: part[["truth", "call"]].astype(int).values.tolist() for level, part in cases}
    assert found == {
        "patch": [[1, 1], [1, 1], [1, 0], [0, 1], [0, 0], [0, 0]],
        "section": [[1, 1], [0, 0], [0, 0]],
        "slide": [[1, 1], [0, 0], [1, 0]],
        "patient": [[1, 1], [1, 0]],
    }


def test_the_published_rule_ignores_the_calibration():
    choices = {("active", 1): (Calibration(shift=10), Rule())}
    assessment = assess(single_patches([-1.0, 1], [0, 1]), choices)
    assert assessment.figures(rule="published")["active"]["specificity"] == 1
    assert assessment.figures()["active"]["specificity"] == 0


def test_mean_and_sd_are_those_of_the_folds(assessment):
    folds = assessment.folds.query("level == 'section' and rule == 'published'")["sensitivity"]
    figure = assessment.summary()["active"]["section"]["published"]["sensitivity"]
    assert len(folds) == 5
    assert (figure["mean"], figure["sd"]) == pytest.approx((folds.mean(), folds.std()), abs=1e-4)
    assert figure["low"] < figure["value"] < figure["high"]


def test_sites_share_out_the_sections(assessment):
    sites = assessment.sites.query("level == 'section' and rule == 'chosen' and metric == 'auc'")
    assert sites.set_index("site")["cases"].to_dict() == {"ileum": 100, "colon": 100, "rectum": 100}


def test_labels_that_have_nothing_to_do_with_the_scores_give_chance():
    predictions = simulate(patients=50)
    predictions["logit"] = np.random.default_rng(0).permutation(predictions["logit"])
    assert cross_validate(predictions).figures()["active"]["auc"] == pytest.approx(0.5, abs=0.07)


def test_the_summary_is_strict_json_with_null_for_undefined():
    summary = assess(single_patches([-1.0, -2], [0, 0]), PLAIN).summary()
    chosen = json.loads(json.dumps(summary, allow_nan=False))["active"]["patient"]["chosen"]
    assert (chosen["cases"], chosen["accuracy"]["value"], chosen["auc"]["value"]) == (2, 1, None)


def test_a_fold_of_one_class_has_no_auc_and_no_part_in_the_mean():
    predictions = single_patches([2.0, -2, 1, -1], [1, 0, 0, 0]).assign(fold=[1, 1, 2, 2])
    assessment = assess(predictions, PLAIN | {("active", 2): PLAIN["active", 1]})
    assert assessment.folds.groupby("fold")["auc"].count().tolist() == [8, 0]
    auc = assessment.summary()["active"]["patient"]["chosen"]["auc"]
    assert (auc["mean"], auc["sd"]) == (1, None)


def test_a_slides_label_is_no_truth_for_its_sections():
    assessment = assess(simulate(5).assign(section_truth=np.nan, fold=1), PLAIN)
    assert list(assessment.summary()["active"]) == ["slide", "patient"]
    assert set(assessment.figures("section")["active"].values()) == {None}


def test_no_labels_and_unknown_levels_are_errors(assessment):
    with pytest.raises(IbdError, match="No scored patch has a label"):
        assess(single_patches([1.0], [np.nan]), PLAIN)
    with pytest.raises(IbdError, match="no level 'biopsy'"):
        assessment.figures("biopsy")
