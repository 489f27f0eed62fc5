import json

import pytest

import napari_ibd as ibd
from napari_ibd.review.forms.form import BUILT_IN, Form, load_form, yes_no_form

GEBOES = ["architecture", "chronic", "eosinophils", "neutrophils", "epithelium", "destruction"]


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_form_defines_every_choice_and_survives_storing(name):
    form = load_form(name)
    assert Form(**form.model_dump(mode="json")) == form
    assert all(q.definition and all(c.definition for c in q.choices) for q in form.questions)
    assert all(q.choices[-1].value == "unsure" for q in form.questions)


@pytest.mark.parametrize(
    ("answers", "changed", "follows"),
    [
        ({"granuloma": "yes", "abnormal": "no"}, "granuloma", {"abnormal": "yes"}),
        ({"active": "unsure", "abnormal": "no"}, "active", {"abnormal": "unsure"}),
        ({"abnormal": "unsure", "chronic": "yes"}, "abnormal", {"chronic": "unsure"}),
        ({"abnormal": "no"}, "abnormal", {"active": "no", "chronic": "no", "granuloma": "no"}),
        ({"active": "no"}, "active", {}),
        ({"abnormal": "yes", "active": "no"}, "abnormal", {}),
    ],
)
def test_kinds_of_abnormal_imply_abnormal(answers, changed, follows):
    assert load_form("findings").settle(answers, changed) == answers | follows


def test_a_yes_no_form_answers_only_what_it_asks():
    form = yes_no_form([" Active", "worms", "active"])
    assert [form.finding(question) for question in form.questions] == ["active", "worms"]
    assert form.settle({"active": "yes"}, "active") == {"active": "yes"}


def test_a_grade_is_not_stored_under_the_finding_of_the_same_name():
    assert load_form("nancy").finding("chronic") == "nancy_chronic"


@pytest.mark.parametrize(
    ("answers", "totals"),
    [
        ({"ulceration": "yes"}, {"grade": 4}),
        ({"ulceration": "no", "acute": 2}, {"grade": 3}),
        ({"ulceration": "no", "acute": 1, "chronic": "unsure"}, {"grade": 2}),
        ({"ulceration": "no", "acute": 0, "chronic": 2}, {"grade": 1}),
        ({"ulceration": "no", "acute": 0, "chronic": 1}, {"grade": 0}),
        ({"ulceration": "unsure", "acute": 3, "chronic": 3}, {}),
    ],
)
def test_the_first_match_gives_the_nancy_grade(answers, totals):
    assert load_form("nancy").totals(answers) == totals


@pytest.mark.parametrize(
    ("answers", "code", "robarts"),
    [
        ({}, "0.0", 0),
        ({"chronic": 3, "neutrophils": 1}, "2B.1", 5),
        ({"eosinophils": 3, "epithelium": 1}, "3.1", 3),
        ({"erosion": 1}, "5.1", 5),
        ({"erosion": 2}, "5.2", 5),
        ({"erosion": 4}, "5.4", 15),
    ],
)
def test_geboes_gives_its_highest_code_and_the_robarts_index(answers, code, robarts):
    form = load_form("geboes")
    totals = form.totals(dict.fromkeys([*GEBOES, "erosion"], 0) | answers)
    assert (form.derived[0].grade(totals["grade"]), totals["robarts"]) == (code, robarts)


def test_the_worst_answers_give_the_published_maxima():
    def worst(form):
        return form.totals({q.name: q.values[-1] if q.graded else "yes" for q in form.questions})

    assert worst(load_form("robarts")) == {"index": 33}
    assert worst(load_form("ghas")) == {"total": 16, "subtotal": 13}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"derived": [{"name": "t", "title": "T", "points": {"a": [1]}}]}, "each choice of a"),
        ({"questions": [{"name": "a", "title": "A", "implies": "b"}]}, "another question"),
        ({"questions": [{"name": "a", "title": "A"}] * 2}, "share a name"),
        ({"questions": []}, "questions"),
    ],
)
def test_a_users_form_is_read_and_its_faults_are_named(tmp_path, change, cause):
    path = tmp_path / "own.json"
    form = {"name": "own", "title": "Own", "questions": [{"name": "a", "title": "A"}]}
    path.write_text(json.dumps(form), "utf-8-sig")
    assert load_form(path).questions[0].values == ["yes", "no"]
    path.write_text(json.dumps(form | change))
    with pytest.raises(ibd.IbdError, match=f"own.json.*{cause}"):
        load_form(path)
