from pathlib import Path

import numpy as np
import pytest

from napari_ibd.study.register import Entry
from napari_ibd.training.teaching import quality
from napari_ibd.training.teaching.fit import Belief, Rows, moments, most_useful
from napari_ibd.training.teaching.lessons import Lesson, Lessons


def drawn(count, seed=0, width=24):
    """Yes and no differ in the first four features."""
    rng = np.random.default_rng(seed)
    values = rng.random(count) < 0.4
    features = 3 + rng.normal(size=(count, width)) + np.outer(values, np.arange(width) < 4) * 1.5
    return Rows(features.astype("f4"), np.zeros(count, "f4"), values.astype("f4"))


def lesson(name, rows, section=1, fragment=1):
    places = np.column_stack(np.broadcast_arrays(np.arange(len(rows)), 0, section, fragment))
    entry = Entry(name, name, Path(name), 1, 1, 1, False, None)
    return Lesson(entry, rows, places, moments(rows.features))


def holding(*each):
    lessons = Lessons(correcting=False)
    for one in each:
        lessons.put(one.entry.fingerprint, one)
    return lessons


def accuracy(rows, weights):
    return np.mean((rows.logits(weights) > 0) == rows.values)


def test_two_wrong_ratings_do_not_wreck_a_base_and_many_right_ones_mend_it():
    rows = drawn(2000)
    good = Rows(rows.features, 1.5 * (rows.features[:, :4] - 3.75).sum(1), rows.values)
    prior = Belief.prior(moments(rows.features), correcting=True)
    slips = good[np.array([np.flatnonzero(rows.values == value)[0] for value in (0, 1)])]
    slips.values[:] = 1 - slips.values
    assert accuracy(good, prior.fit(slips)) > accuracy(good, prior.weights) - 0.05
    shifted = Rows(good.features, good.offsets + 5, good.values)
    assert accuracy(shifted, prior.weights) < 0.7
    assert accuracy(shifted, prior.fit(shifted[np.arange(60)])) > 0.87


def test_after_only_yes_the_proposal_is_a_no():
    rows = drawn(300)
    unrated = np.arange(300) != (rows.features[:, :4].sum(1)).argmax()
    weights = Belief.prior(moments(rows.features)).fit(rows[~unrated])
    assert rows.values[most_useful(rows, weights, unrated)] == 0


def test_in_a_large_study_a_click_fits_only_what_is_new(monkeypatch):
    lessons, test = holding(*(lesson(f"{n}", drawn(200, n)) for n in range(6))), drawn(500, 9)
    settled, sizes, fit = lessons.fit(), [], Belief.fit
    monkeypatch.setattr(Belief, "fit", lambda *given: sizes.append(len(given[1])) or fit(*given))
    lessons.put("0", lesson("0", Rows.joined([drawn(200, 0), drawn(100, 8)])))
    quick, exact = lessons.fit(), lessons.fit(exact=True)
    assert sizes == [100, 1300]
    error, change = (np.abs(test.logits(w) - test.logits(exact)).mean() for w in (quick, settled))
    assert error < change / 4


def test_many_ratings_taken_back_are_unlearned():
    lessons = holding(*(lesson(f"{n}", drawn(300, n)) for n in range(5)))
    lessons.fit()
    lessons.put("0", None)
    np.testing.assert_allclose(lessons.fit(), lessons.fit(exact=True), atol=1e-4)


def test_quality_is_at_chance_where_there_is_nothing_to_learn():
    noise = [drawn(30, n, width=400) for n in range(5)]
    for rows in noise:
        np.random.default_rng(0).shuffle(rows.values)
    lessons = holding(*(lesson(f"{n}", rows) for n, rows in enumerate(noise)))
    assert accuracy(lessons.rows(), lessons.fit()) > 0.85
    assert float(quality.describe(lessons, ())[-6:-2]) == pytest.approx(0.5, abs=0.15)


def test_fragments_test_a_single_slide_unless_they_repeat_in_serial_sections():
    rows, fragment = drawn(30), np.arange(30) % 3 + 1
    assert quality.describe(holding(lesson("a", rows, 1, fragment)), ()).startswith(
        "On 3 fragments"
    )
    assert "too few" in quality.describe(holding(lesson("a", rows, fragment, fragment)), ())
