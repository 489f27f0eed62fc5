import numpy as np
import pytest
from scipy.special import expit, logit

from napari_ibd import Rule
from napari_ibd.inference.aggregation import Tally, aggregate


@pytest.mark.parametrize(
    ("rule", "probabilities", "call"),
    [
        (Rule(), [0.6, 0.6, 0.1], "yes"),
        (Rule(), [0.9, 0.9, 0.1, 0.1], "no"),
        (Rule(), [0.5, 0.5, 0.9], "no"),
        (Rule(), [0.9, np.nan, np.nan], "yes"),
        (Rule(), [np.nan], "not assessed"),
        (Rule(threshold=0.7), [0.6, 0.6, 0.1], "no"),
        (Rule(kind="mean"), [0.6, 0.6, 0.1], "no"),
        (Rule(kind="mean"), [0.99, 0.4, 0.4], "yes"),
        (Rule(kind="top-k", k=2), [0.9, 0.2, *[0.01] * 20], "yes"),
        (Rule(kind="top-k", k=3), [0.9, 0.2, *[0.01] * 20], "no"),
    ],
)
def test_each_rule_is_strict_and_skips_what_was_not_scored(rule, probabilities, call):
    assert aggregate(rule, logit(np.array(probabilities))).call == call


def test_attention_weights_the_logits():
    verdict = aggregate(Rule(kind="attention"), np.array([4.0, -2]), np.log([3, 1]))
    assert verdict.score == pytest.approx(expit(2.5))


def test_attention_that_is_missing_gives_no_call():
    verdict = aggregate(Rule(kind="attention"), np.array([4.0, 4]), np.full(2, np.nan))
    assert verdict.call == "not assessed"


@pytest.mark.parametrize(
    ("calls", "text"),
    [
        (["no", "yes", "no"], "yes (1 of 3 sections)"),
        (["no", "not assessed"], "no (0 of 1 section, 1 not assessed)"),
        (["not assessed"], "not assessed"),
        ([], "not assessed"),
    ],
)
def test_one_positive_section_makes_a_slide_positive(calls, text):
    assert str(Tally.of(calls)) == text
