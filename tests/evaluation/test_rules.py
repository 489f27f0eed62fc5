import numpy as np
import pytest
from evaluation.simulation import simulate, single_patches

from napari_ibd.core.errors import IbdError
from napari_ibd.evaluation.assessment import assess
from napari_ibd.evaluation.calibration import calibrate
from napari_ibd.evaluation.rules import choose_rule
from napari_ibd.inference.aggregation import probability
from napari_ibd.models.config import Calibration, Rule


def figures(predictions, calibration, rule):
    assessment = assess(predictions.assign(fold=1), {("active", 1): (calibration, rule)})
    return [assessment.figures(rule=name)["active"] for name in ("chosen", "published")]


@pytest.mark.parametrize("sensitivity", [None, 0.95])
@pytest.mark.parametrize("labels", ["section", "slide", "negative sections"])
def test_new_patients_miss_half_as_many_sections_as_by_majority(labels, sensitivity):
    validation = simulate(patients=6, slides=6)
    if labels != "section":
        negative = (validation["slide_truth"] == 0) & (labels != "slide")
        validation["section_truth"] = np.where(negative, 0, np.nan)
    calibration = calibrate(validation)
    rule = choose_rule(validation, calibration, sensitivity)
    chosen, published = figures(simulate(seed=1), calibration, rule)
    assert 1 - chosen["sensitivity"] <= (1 - published["sensitivity"]) / 2
    assert chosen["specificity"] >= published["specificity"] - 0.02


@pytest.mark.parametrize("kind", ["majority", "mean", "top-k", "attention"])
def test_every_rule_reaches_the_sensitivity_and_pays_in_specificity(kind):
    predictions, raw = simulate(contrast=1.5, attention=True), Calibration()
    rules = [choose_rule(predictions, raw, wanted, [kind]) for wanted in (0.7, 1)]
    (modest, _), (full, _) = (figures(predictions, raw, rule) for rule in rules)
    assert {rule.kind for rule in rules} == {kind}
    assert 0.7 <= modest["sensitivity"] < full["sensitivity"] == 1
    assert modest["specificity"] > full["specificity"]


def test_the_threshold_lies_midway_between_cases():
    logits = np.array([-3.0, -1, 2, 4])
    rule = choose_rule(single_patches(logits, [0, 0, 1, 1]), Calibration(), 0.5)
    assert rule.threshold == pytest.approx(probability(logits[1:3]).mean())


def test_with_no_sensitivity_asked_for_no_specificity_is_given_up():
    predictions = simulate(contrast=2)
    calibration = calibrate(predictions)
    chosen, published = figures(predictions, calibration, choose_rule(predictions, calibration))
    assert chosen["specificity"] >= published["specificity"]
    assert chosen["sensitivity"] > published["sensitivity"]


def test_one_class_leaves_the_networks_own_rule():
    predictions = single_patches([1.0, 2], [0, 0])
    assert choose_rule(predictions, Calibration(), 0.9) == Rule()
    assert choose_rule(predictions.assign(attention=0), Calibration()) == Rule(kind="attention")


def test_a_percentage_is_no_sensitivity():
    with pytest.raises(IbdError, match="Give a share"):
        choose_rule(simulate(3), Calibration(), 95)
