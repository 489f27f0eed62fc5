from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import napari_ibd as ibd
from napari_ibd.training.folds import Plan


def deal(plan, count, **yes):
    """`yes` names the positive patients of each finding, by number."""
    rows = [(str(n), f, n in numbers) for f, numbers in yes.items() for n in range(count)]
    table = pd.DataFrame(rows * 2, columns=["patient", "finding", "train"])
    return plan.deal(table, ibd.Cohort(Path("cohort.csv"), list(yes), []))


def test_the_first_papers_patients_split_17_3_5_and_each_is_tested_once():
    folds = deal(Plan(validation=0.15), 25, abnormal=range(10))
    assert {(len(f.train), len(f.validation), len(f.test)) for f in folds} <= {
        (17, 3, 5),
        (16, 4, 5),
    }
    assert all(len({*f.train, *f.validation, *f.test}) == 25 for f in folds)
    assert set(Counter(p for fold in folds for p in fold.test).values()) == {1}


@pytest.mark.parametrize("seed", range(5))
def test_every_finding_is_spread_over_the_folds(seed):
    yes = {"active": range(15), "granuloma": range(12, 17)}
    for fold in deal(Plan(seed=seed), 30, **yes):
        assert sum(int(p) in yes["granuloma"] for p in fold.test) == 1
        assert 2 <= sum(int(p) in yes["active"] for p in fold.test) <= 4


def test_a_split_tests_on_a_quarter():
    (fold,) = deal(Plan(split=0.25), 40, crohns=range(28))
    assert (len(fold.test), sum(int(p) < 28 for p in fold.test)) == (10, 7)


def test_no_folds_holds_back_validation_patients_only():
    (fold,) = deal(Plan(folds=0), 10, active=range(2))
    assert not fold.test
    assert sum(int(p) < 2 for p in fold.validation) == 1


def test_the_seed_sets_the_folds():
    first, again, other = (deal(Plan(seed=seed), 20, active=range(9)) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("count", [4, 8])
def test_too_few_patients_are_refused_with_the_reason(count):
    with pytest.raises(
        ibd.CohortError, match=f"2 of {count} patients have a .* too few for 5 folds"
    ):
        deal(Plan(), count, abnormal=range(2))


def test_folds_are_checked_before_any_patch_is_cut(slides, cache):
    with pytest.raises(ibd.CohortError, match="too few for 7 folds"):
        ibd.train(slides, "section-cnn", ["active"], folds=7)
    assert not cache.exists()
