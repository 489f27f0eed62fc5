import shutil

import numpy as np
import pytest
from PIL import Image
from study.cohort.lab import image, problems, slide, table, two_sections

import napari_ibd as ibd

CROHNS = "crohns=diagnosis:CD=yes,control=no,UC=skip"


@pytest.fixture
def images(tmp_path):
    """Writes a table of the images 0.png to 4.png, from the cells that follow each name."""
    for number in range(5):
        image(tmp_path / f"{number}.png", number)

    def write(header, *rows):
        lines = [f"patch,1,{number}.png,{row}" for number, row in enumerate(rows)]
        return table(tmp_path, f"kind,mpp,slide,{header}", *lines)

    return write


def test_labels_are_read_however_they_are_spelled(images):
    rows = ["007,YES ", "7,0", "1E5,True", "NA,", "None,n"]
    cohort = ibd.read_cohort(images("patient,Active", *rows))
    assert [s.patient for s in cohort.slides] == ["007", "7", "1E5", "NA", "None"]
    assert [s.labels.get("active") for s in cohort.slides] == [True, False, True, None, False]
    assert cohort.summary().splitlines() == [
        "5 patients, 5 ready-cut images",
        "active: images 2 yes, 2 no; 1 file with no label",
    ]


def test_grades_and_text_are_not_findings(images):
    cohort = ibd.read_cohort(images("patient,focal,nancy,sex", "a,yes,0,F", "b,no,1,M", "c,no,3,F"))
    assert cohort.findings == ["focal"]
    assert "columns not used: nancy, sex" in cohort.summary()


def test_a_slip_does_not_hide_a_finding_unless_others_are_asked_for(images):
    path = images("patient,focal,active", "a,yes,no", "b,no,no", "c,yse,yes")
    assert "row 4: focal is 'yse'" in problems(path)
    assert ibd.read_cohort(path, ["Active"]).findings == ["Active"]
    assert "no column is named 'chronic'" in problems(path, ["chronic"])


def test_a_diagnosis_is_mapped_and_never_guessed(images):
    rows = ["a,CD", "b,Control", "c,UC", "d,"]
    cohort = ibd.read_cohort(images("patient,Diagnosis", *rows), mapping=[CROHNS])
    assert [s.labels.get("crohns") for s in cohort.slides] == [True, False, None, None]
    assert cohort.negatives == {"crohns": "control"}
    path = images("patient,diagnosis", *rows, "e,IBD-U")
    assert "row 6: diagnosis is 'IBD-U'" in problems(path, mapping=[CROHNS])


@pytest.mark.parametrize("mapping", ["crohns", "crohns=d:CD=maybe", "crohns=d:CD=yes,cd=no"])
def test_a_bad_mapping_shows_a_good_one(images, mapping):
    assert CROHNS in problems(images("patient,d", "a,CD"), mapping=[mapping])


def test_every_problem_is_listed_at_once_with_its_row(tmp_path):
    for radius, name in enumerate("abcde", 50):
        slide(tmp_path / f"{name}.tif", radius, None if name == "e" else 8)
    shutil.copy(tmp_path / "a.tif", tmp_path / "copy.tif")
    image(tmp_path / "cut.png", 0)
    lines = {
        "a.tif,P1,G1,,no,": None,
        "gone.tif,P2,,,maybe,": "gone.tif: no such file",
        "copy.tif,P3,,,no,": "copy.tif is under two patients: P3 here and P1 in row 3",
        "b.tif,P4,G1,,no,": "glass G1 is under two patients",
        "b.tif,P4,,1,yes,": "b.tif has contradictory labels",
        "c.tif,,,,yes,": "c.tif has no patient",
        "d.tif,P5,,2,yes,": "d.tif has no section 2: it shows 1 section.",
        "d.tif,P5,,1,no,yes": "d.tif has contradictory labels: active is yes here, but abnormal",
        "e.tif,P6,,,yes,": "e.tif: its µm/px is unknown",
        "cut.png,p6,,A,yes,": "patient p6 is P6 in row 11",
    }
    path = table(tmp_path, "Pilot", "slide,patient,glass,section,abnormal,active", *lines)
    message = problems(path)
    for row, text in enumerate(lines.values(), 3):
        assert f"row {row}: {text}" in message if text else f"row {row}:" not in message
    assert all(text in message for text in ("is 'maybe'", "section is 'A'", "set kind to patch"))
    first, *rest = message.splitlines()
    assert first.startswith(f"{path}, row 4: ")
    assert first.endswith(f"(The first of {len(rest) + 1} problems.)")


def test_mpp_is_the_tables_then_the_given_one_then_the_files(tmp_path):
    slide(tmp_path / "é a" / "a.tif")
    slide(tmp_path / "b.tif", 70)
    path = table(tmp_path, "slide;patient;mpp", "é a\\a.tif;1;0,25", "b.tif;2;")
    assert [s.mpp for s in ibd.read_cohort(path).slides] == pytest.approx([0.25, 8])
    assert [s.open().mpp for s in ibd.read_cohort(path, mpp=4).slides] == [0.25, 4]


def test_numbers_in_a_plain_table_mean_the_sections_as_found(tmp_path):
    two_sections(tmp_path / "a.tif")
    path = table(tmp_path, "slide,patient,section,active", "a.tif,1,2,yes", "a.tif,1,1,no")
    [entry] = ibd.read_cohort(path).slides
    tissue = ibd.find_tissue(entry.open())
    assert {x.value: x.outline for x in entry.section_labels} == {
        False: tissue.outline(1),
        True: tissue.outline(2),
    }


def test_a_transparent_image_lies_on_glass_and_a_broken_one_is_a_problem(images, tmp_path):
    path = images("patient", "a")
    Image.new("RGBA", (4, 6)).save(tmp_path / "0.png")
    assert np.array_equal(ibd.read_cohort(path).slides[0].image(), np.full((6, 4, 3), 255))
    (tmp_path / "0.png").write_text("no image")
    assert "cannot be read as a ready-cut image" in problems(path)
