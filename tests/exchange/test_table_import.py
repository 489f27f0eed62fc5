import pytest
from exchange.drawn import answers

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
