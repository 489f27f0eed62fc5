import pytest
from sklearn.metrics import cohen_kappa_score

import napari_ibd as ibd


@pytest.fixture
def measure(tmp_path):
    def measure(text, *arguments, **options):
        (tmp_path / "ratings.csv").write_text(text.replace(" | ", "\n"))
        return ibd.agreement(tmp_path / "ratings.csv", *arguments, **options)

    return measure


def test_both_layouts_and_any_spelling_give_one_result(measure):
    [wide] = measure(
        "id;A;B;Notes | a;Yes;1;odd | b;n;FALSE; | c;y;0; | d;?;no; | e;NA;yes; | Total;2;2;"
    )
    answers = zip(
        "abcde", ["yes", "no", "yes", "unsure", ""], ["yes", *["no"] * 3, "yes"], strict=True
    )
    rows = [f"A,{item},rating,{a} | B,{item},Rating,{b}" for item, a, b in answers]
    assert [wide] == measure(" | ".join(["Rater,Item,Finding,Value", *rows]))
    assert (wide.confusion, wide.unsure, wide.missing) == ([[1, 0], [1, 1]], 1, 1)


def test_a_grade_that_nobody_gave_is_still_a_step(measure):
    [entry] = measure("id,A,B | a,0,1 | b,1,4.0 | c,4,4 | d,0,0", "linear")
    expected = cohen_kappa_score([0, 1, 4, 0], [1, 4, 4, 0], labels=range(5), weights="linear")
    assert entry.kappa == pytest.approx(expected)


def test_words_and_codes_are_weighted_only_on_a_given_scale(measure):
    text = "id,A,B | a,none,mild | b,mild,Severe | c,severe,severe | d,none,none"
    with pytest.raises(ibd.IbdError, match=r"ratings\.csv.*--scale"):
        measure(text, "linear")
    [entry] = measure(text, "linear", "None,Mild,Moderate,Severe")
    expected = cohen_kappa_score([0, 1, 3, 0], [1, 3, 3, 0], labels=range(4), weights="linear")
    assert entry.kappa == pytest.approx(expected)
    [codes] = measure("id,A,B | a,0.0,2B.1 | b,3.1,3.1", "linear", "0.0,2A.1,2B.1,3.1")
    assert codes.values == [0, "2b.1", "3.1"]


def test_a_scale_leaves_findings_of_yes_and_no_alone(measure):
    text = "id,finding,A,B | a,ulcer,y,y | b,ulcer,n,n | a,grade,0,1 | b,grade,2,2"
    assert [entry.weights for entry in measure(text, "linear", [0, 1, 2])] == [None, "linear"]


def test_a_patient_column_has_patients_resampled(measure):
    [entry] = measure("patient,section,A,B | p,1,y,y | p,2,n,n | q,1,y,n | q,2,n,n | r,1,y,y")
    assert (entry.n, entry.interval) == (5, "resampling 3 patients")


def test_a_second_showing_sets_a_rater_against_themself(measure):
    [entry] = measure("item,rater,showing,value | a,A,1,y | b,A,1,n | a,A,2,y | b,A,2,y | c,A,1,n")
    assert (entry.raters, entry.confusion, entry.missing) == (("A", "A"), [[0, 1], [0, 1]], 0)


@pytest.mark.parametrize(
    ("text", "scale", "cause"),
    [
        ("id,A,B | a,yes,no | b,yse,no", (), "row 3: 'yse'"),
        ("id,A,B | a,1,2 | b,2,2.5", (), "row 3: '2.5'"),
        ("id,A,B | a,1,2 | b,2,7", "1,2,3", "row 3: '7' of the rater B is not on the scale"),
        ("id,A,B | a,1,2 | a,2,2", (), "row 3: A rates 'a' a second time"),
        ("id,A,B | a,1,2 | ,2,2 | c,1,1", (), "row 3: names no item"),
        ("id,A | a,1 | b,2", (), "not a ratings table"),
        (",A,B | a,yes,no | b,no,no | c,yes,no", (), "no header"),
        ("item,rater,value | a,A,1 | b,A,2", (), "second rater"),
        ("item,rater,grade | a,A,1", (), "'value'"),
        ("item,rater,value | a,Ana,1 | a,B,1 | b,ana.,2", (), "row 4: the rater 'ana.'"),
        ("id,A,B", (), "no finding"),
        ("item,patient,rater,value | a,p,A,1 | a,q,B,1", (), "row 3: 'a' has a second patient"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_place(measure, text, scale, cause):
    with pytest.raises(ibd.IbdError, match=rf"ratings\.csv.*{cause}"):
        measure(text, scale=scale)
