from contextlib import nullcontext

import pytest
from exchange.drawn import answers, asap
from slidemaking import biopsy

import napari_ibd as ibd


@pytest.fixture
def table(bring):
    return lambda text, **options: bring(text.replace(" | ", "\n"), "ratings.csv", **options)


def test_rows_rate_slides_sections_and_patches(table, study):
    said = table(
        "Ratings of May | Slide;Section;X;Y;Size;Rater;Finding;Value;Note"
        " | biopsy;;;;;A;Active;YES ; | C:\\scans\\biopsy.tiff;2;;;;A;nancy;3,0;odd"
        " | biopsy.tiff;;128;256;64;B;active;0; | biopsy;7;;;;A;active;no; | biopsy;1;;;;A;active;;"
        " | other;;;;;A;active;no;"
    )
    rows = study.ratings()[["scope", "section", "x", "finding", "value", "rater", "note"]]
    assert rows.fillna(0).to_numpy().tolist() == [
        ["slide", 0, 0, "active", "yes", "A", ""],
        ["section", 2, 0, "nancy", 3, "A", "odd"],
        ["patch", 1, 128, "active", "no", "B", ""],
    ]
    assert all(part in said for part in ("of section 7", "1 with no answer", "first: 'other'"))


def test_a_column_for_each_rater_needs_a_finding(table, study):
    with pytest.raises(ibd.IbdError, match="--finding"):
        table("id,section,A,B | biopsy,1,0,1")
    table("id,section,A,B | biopsy,1,0,1", finding="nancy")
    table("id,C | biopsy,1", finding="active")
    table("item,finding,value | biopsy,normal,y", rater="D", mapping={"normal": "abnormal:no"})
    assert answers(study) == [("nancy", 0), ("nancy", 1), ("active", "yes"), ("abnormal", "no")]
    assert study.ratings()["rater"].tolist() == list("ABCD")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("biopsy,2,A,active,mild", "row 3: 'mild' is no answer"),
        ("biopsy,two,A,active,no", "row 3: section is 'two'"),
        ("biopsy,2,,active,no", "row 3: names no rater"),
        ("biopsy,2,a,active,no", "row 3: the rater 'a' is spelled otherwise"),
        ("biopsy,2,A,active.,no", "row 3: the finding 'active.' is spelled otherwise"),
        ("biopsy.tiff,1,A,active,no", "row 3: A answered otherwise"),
    ],
)
def test_one_unclear_cell_imports_nothing(table, study, rows, cause):
    with pytest.raises(ibd.IbdError, match=cause):
        table(f"item,section,rater,finding,value | biopsy,1,A,active,yes | {rows}")
    assert not study.ratings_of()


def test_a_cohort_does_not_pass_for_two_raters(table):
    with pytest.raises(ibd.IbdError, match="cohort"):
        table("slide,patient,active,chronic | biopsy,1,yes,no", finding="active")


def test_exported_ratings_serve_for_agreement(table, study, tmp_path):
    table("A,B,section,slide | yes,yes,1,biopsy | no,yes,2,biopsy", finding="active")
    ibd.export(study, tmp_path / "out")
    [entry] = ibd.agreement(tmp_path / "out" / "ratings.csv")
    assert entry.confusion == [[0, 1], [0, 1]]


@pytest.mark.parametrize("second", ["yes", "no"])
def test_one_place_on_two_slides_is_two_questions(table, study, tmp_path, second):
    study.add(biopsy(tmp_path / "other.tiff", seed=1))
    table(f"slide,rater,finding,value | biopsy,A,active,yes | other,A,active,{second}")
    rows = study.ratings()[["slide", "value"]].to_numpy().tolist()
    assert rows == [["biopsy.tiff", "yes"], ["other.tiff", second]]


def test_a_patchs_place_and_a_ratings_facts_are_no_raters(table, study):
    table("slide,X,Y,Size,A,Blind,Seconds | biopsy,128,256,64,yes,1,4", finding="active")
    table("slide,X,Y | biopsy,no,no", finding="active")
    assert [(r.rater, r.scope, r.blind, r.seconds) for r in study.ratings_of()] == [
        ("A", "patch", True, 4),
        ("X", "slide", False, None),
        ("Y", "slide", False, None),
    ]


@pytest.mark.parametrize("time", ["01/02/2026 10:00", "31.01.2026", "46023"])
def test_a_time_that_cannot_be_read_never_passes_for_now(table, study, time):
    with pytest.raises(ibd.IbdError, match=f"row 2: time is '{time}'"):
        table(f"slide,rater,finding,value,time | biopsy,A,active,yes,{time}")
    assert not study.ratings_of()


def test_a_column_that_is_not_read_is_named(table):
    said = table("slide,patient,Section no.,rater,finding,value | biopsy,p,2,A,active,yes")
    assert said.endswith("Columns not used: 'section no.'.")
    assert table("B,A,slide | 0,1,biopsy", finding="chronic").endswith("not used: 'b'.")
    assert "not used" not in table("id,A | biopsy,1", finding="chronic")


@pytest.mark.parametrize(
    ("meaning", "value", "expected"),
    [
        ("abnormal:no", "yes", ("abnormal", "no")),
        ("abnormal:no", "no", ("abnormal", "yes")),
        ("abnormal:no", "1", ("abnormal", "no")),
        ("abnormal:no", "0", ("abnormal", "yes")),
        ("abnormal:no", "unsure", ("abnormal", "unsure")),
        ("abnormal:no", "3", None),
        ("nancy:2", "yes", ("nancy", 2)),
        ("nancy:2", "no", None),
    ],
)
@pytest.mark.parametrize("drawn", [False, True])
def test_an_answer_counts_as_its_class_is_mapped(bring, study, drawn, meaning, value, expected):
    text, name = f"slide,rater,finding,value\nbiopsy,A,own,{value}", "a.csv"
    if drawn:
        text, name = asap(("Polygon", f"own: {value}", [(0, 0), (9, 0), (9, 9)])), "a.xml"
    with nullcontext() if expected else pytest.raises(ibd.IbdError, match="says nothing of"):
        bring(text, name, mapping={"own": meaning})
    assert answers(study) == ([expected] if expected else [])
