import pytest
from review.raters import add_slides, answer, words

import napari_ibd as ibd
from napari_ibd.review.adjudication import disagreements, record_consensus
from napari_ibd.review.history import History
from napari_ibd.review.rounds.draw import new_round
from napari_ibd.study.cohort.values import values


@pytest.fixture
def study(study):
    add_slides(study, 2)
    study.describe(study.slides(), patient="p")
    drawn = new_round(study, findings=["abnormal", "active"])
    answer(study, drawn, "A", abnormal=words("ynyn"), active=words("ynun"))
    answer(study, drawn, "B", abnormal=words("nny-"), active=words("nny-"))
    return study


def test_disagreements_hold_both_answers_and_a_skip_is_none(study):
    found = [(d.finding, {r.rater: r.value for r in d.ratings}) for d in disagreements(study)]
    assert found == [
        ("abnormal", {"A": "yes", "B": "no"}),
        ("active", {"A": "yes", "B": "no"}),
        ("active", {"A": "unsure", "B": "yes"}),
    ]


def test_a_consensus_trains_and_leaves_ratings_and_kappa_as_they_were(study):
    result = ibd.predict(study.slides()[0].open(), [])
    patches = result.scores[0].patches

    def trains():
        said = values(ibd.read_cohort(study).slides[0], "active", result.tissue, patches)
        return set(said["train"][patches.table["section"] == 1].dropna())

    before, ratings = ibd.agreement(study, blind_only=False), study.ratings_of()
    assert trains() == set()
    record_consensus(study, disagreements(study)[1], "yes", "Ana")
    assert trains() == {1}
    assert ibd.agreement(study, blind_only=False) == before
    assert [r for r in study.ratings_of() if r.blind] == ratings


def test_a_consensus_keeps_the_forms_rule_and_is_undone_by_its_author(study):
    record_consensus(study, disagreements(study)[1], "yes", "Ana")
    assert [own.consensus for own in disagreements(study)] == ["yes", "yes", None]
    record_consensus(study, disagreements(study)[0], "no", "Ana")
    assert [own.consensus for own in disagreements(study)] == ["no", "no", None]
    History(study.journal, "Ana").undo()
    assert [own.consensus for own in disagreements(study)] == ["yes", "yes", None]


@pytest.mark.parametrize(("value", "author"), [(3, "Ana"), ("yes", "")])
def test_a_consensus_needs_a_choice_of_the_form_and_an_author(study, value, author):
    with pytest.raises(ibd.IbdError):
        record_consensus(study, disagreements(study)[0], value, author)
