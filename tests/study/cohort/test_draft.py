import pandas as pd
import pytest
from study.cohort.lab import slide

import napari_ibd as ibd

CHOC = ["01_A_CA_A.tif", "01_A_CA_B.tif", "10_B_CR_A.tif"]


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def sheet(folder, **columns):
    pd.DataFrame(columns).to_excel(folder / "labels.xlsx", index=False)
    return folder / "labels.xlsx"


def test_choc_names_give_patient_site_and_glass(tmp_path):
    draft = ibd.draft_cohort(touch(tmp_path, *CHOC))
    assert draft.path.read_text().splitlines() == [
        "slide,patient,site,glass",
        "01_A_CA_A.tif,01,ascending colon,01_A_CA",
        "01_A_CA_B.tif,01,ascending colon,01_A_CA",
        "10_B_CR_A.tif,10,CR,10_B_CR",
    ]


def test_a_pattern_fills_only_what_it_can_tell(tmp_path):
    touch(tmp_path, "East/007_ileum.svs", "West/P_1_colon.svs")
    draft = ibd.draft_cohort(tmp_path, pattern="{hospital}/{patient}_{site}")
    assert draft.table.to_numpy().tolist() == [
        ["East/007_ileum.svs", "007", "East", "ileum"],
        ["West/P_1_colon.svs", "", "", ""],
    ]
    assert "1 name did not fit, such as West/P_1_colon.svs." in draft.notes


def test_a_table_is_overwritten_only_on_request(tmp_path):
    (touch(tmp_path, "a.svs") / "cohort.csv").write_text("mine")
    with pytest.raises(ibd.CohortError, match="exists already"):
        ibd.draft_cohort(tmp_path)
    assert (tmp_path / "cohort.csv").read_text() == "mine"
    assert "patient is missing in 1 row" in ibd.draft_cohort(tmp_path, overwrite=True).notes[0]


def test_two_sheets_join_into_a_cohort_that_reads(tmp_path):
    for radius, name in enumerate(CHOC, 50):
        slide(tmp_path / "scans" / name, radius)
    out = tmp_path / "tables" / "cohort.csv"
    labels = sheet(tmp_path, Number=[1, 10, 11], Dx=["CD", "UC", "CD"])
    options = {"labels": labels, "match": ["patient=number"], "take": ["diagnosis=Dx"]}
    draft = ibd.draft_cohort(tmp_path / "scans", out, **options)
    assert "labels.xlsx has 1 row for no file, such as row 4." in draft.notes
    sheet(tmp_path, Image=["01_A_CA_B", "01_A_CA_A"], active=["yes", "no"])
    ibd.draft_cohort(out, labels=labels, match=["slide=Image"], take=["active"], overwrite=True)
    cohort = ibd.read_cohort(out, mapping=["crohns=diagnosis:CD=yes,UC=no"])
    assert [slide.labels for slide in cohort.slides] == [
        {"active": False, "crohns": True},
        {"active": True, "crohns": True},
        {"crohns": False},
    ]


def test_zeros_that_tell_patients_apart_are_kept_in_a_join(tmp_path):
    touch(tmp_path, "007.svs", "7.svs")
    options = {"labels": sheet(tmp_path, patient=[7], active=["yes"]), "pattern": "{patient}"}
    draft = ibd.draft_cohort(tmp_path, match=["patient"], take=["active"], **options)
    assert list(draft.table["active"]) == ["", "yes"]


def test_rows_that_disagree_are_refused_unless_they_are_sections(tmp_path):
    labels = sheet(touch(tmp_path, "a.svs"), slide=["a", "a"], section=[1, 2], active=["y", "n"])
    with pytest.raises(ibd.CohortError, match="row 3: matches the same slides as row 2"):
        ibd.draft_cohort(tmp_path, labels=labels, match=["slide"], take=["active"])
    draft = ibd.draft_cohort(tmp_path, labels=labels, match=["slide"], take=["section", "active"])
    assert draft.table.to_numpy().tolist() == [["a.svs", "", "1", "y"], ["a.svs", "", "2", "n"]]


def test_the_real_choc_names_give_six_glass_slides(data, tmp_path):
    draft = ibd.draft_cohort(data / "choc-previews", tmp_path / "cohort.csv", mpp=4)
    assert ibd.read_cohort(draft.path).summary().startswith("1 patient, 6 glass slides, 35 ")
