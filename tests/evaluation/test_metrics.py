import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from napari_ibd.evaluation.metrics import METRICS, intervals, measure


def random_cases(count, seed=0, decimals=1):
    rng = np.random.default_rng(seed)
    truth = rng.random(count) < 0.4
    score = rng.normal(truth, 1).round(decimals)
    return pd.DataFrame({"truth": truth, "score": score, "call": score > 0.5})


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_metrics_match_scikit_learn_with_and_without_ties(decimals):
    cases = random_cases(300, decimals=decimals)
    pair = cases["truth"], cases["call"]
    assert measure(cases) == pytest.approx(
        {
            "accuracy": sk.accuracy_score(*pair),
            "balanced_accuracy": sk.balanced_accuracy_score(*pair),
            "precision": sk.precision_score(*pair),
            "sensitivity": sk.recall_score(*pair),
            "specificity": sk.recall_score(*pair, pos_label=False),
            "mcc": sk.matthews_corrcoef(*pair),
            "f1": sk.f1_score(*pair),
            "auc": sk.roc_auc_score(cases["truth"], cases["score"]),
        }
    )


def test_what_one_class_leaves_undefined_is_nan():
    figures = measure(pd.DataFrame({"truth": False, "call": False, "score": [0.1, 0.2]}))
    defined = {name: value for name, value in figures.items() if not np.isnan(value)}
    assert defined == {"accuracy": 1, "specificity": 1}


def test_intervals_agree_with_resampling_one_by_one():
    cases = random_cases(200).assign(patient=np.arange(200) % 20)
    rows, rng = np.arange(200).reshape(10, 20).T, np.random.default_rng(1)
    samples = (cases.iloc[rows[rng.integers(0, 20, 20)].ravel()] for _ in range(400))
    aucs = [sk.roc_auc_score(sample["truth"], sample["score"]) for sample in samples]
    ends = dict(zip(METRICS, intervals(cases), strict=True))
    assert ends["auc"] == pytest.approx(np.quantile(aucs, [0.025, 0.975]), abs=0.015)


def test_more_patches_of_the_same_patients_do_not_narrow_an_interval():
    cases = random_cases(30).assign(patient=range(30))
    assert intervals(pd.concat([cases] * 20)) == pytest.approx(intervals(cases))


def test_the_seed_decides_the_intervals():
    cases = random_cases(100).assign(patient=range(100))
    first, other, again = (intervals(cases, seed) for seed in (1, 2, 1))
    assert (first == again).all()
    assert (first != other).any()


def test_one_patient_gives_no_interval():
    assert np.isnan(intervals(random_cases(50).assign(patient="007"))).all()
