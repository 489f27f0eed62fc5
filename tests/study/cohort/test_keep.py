import shutil
from dataclasses import replace

import pytest
from slides.filemaking import ome_zarr, picture
from study.cohort.lab import image, problems, slide, table, two_sections

import napari_ibd as ibd

HEADER = "slide,patient,site,kind,mpp,section,active"
ROWS = ["a.tif,007,colon,,,1,no", "a.tif,007,,,,2,yes", "b.tif,8,,,4,1,no", "c.png,9,,patch,1,,yes"]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    two_sections(folder / "a.tif")
    slide(folder / "b.tif", mpp=None)
    image(folder / "c.png", 1)
    return folder


@pytest.fixture
def folder(originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "work")


def facts(cohort):
    return sorted(
        (s.name, s.fingerprint, s.patient, s.site, s.kind, s.mpp, s.labels, len(s.section_labels))
        for s in cohort.slides
    )


def test_a_study_serves_as_its_table_did_even_after_a_move(folder):
    path = table(folder, HEADER, *ROWS)
    expected = facts(ibd.read_cohort(path))
    ibd.keep_cohort(path, folder / "study")
    path.unlink()
    assert facts(ibd.read_cohort(folder.rename(folder.with_name("moved")) / "study")) == expected


def test_a_slide_that_is_a_folder_moves_with_its_study_too(folder):
    ome_zarr(folder / "d.zarr", picture())
    ibd.keep_cohort(table(folder, HEADER, "d.zarr,1,,,,,yes"), folder / "study")
    moved = folder.rename(folder.with_name("moved"))
    assert [s.path for s in ibd.read_cohort(moved / "study").slides] == [moved / "d.zarr"]


def test_only_a_slide_of_several_sections_is_to_be_confirmed_and_only_once(folder):
    path = table(folder, HEADER, *ROWS)
    proposal = ibd.propose_cohort(path, folder / "study")
    assert [s.name for s in proposal.to_confirm] == ["a.tif"]
    assert not (folder / "study").exists()
    proposal.keep()
    assert not ibd.propose_cohort(path, folder / "study").to_confirm


def test_labels_stay_on_their_tissue_when_the_study_renumbers_it(folder):
    path, study = table(folder, HEADER, *ROWS[:2]), ibd.open_study(folder / "study")
    [kept] = ibd.keep_cohort(path, study).slides
    tissue = ibd.find_tissue(kept.open())
    swapped = replace(tissue, section_of=(3 - tissue.section_of) % 3)
    study.results.publish(kept.fingerprint, "swapped", swapped, {})
    ibd.keep_cohort(path, study)
    [again] = ibd.read_cohort(study).slides
    [positive] = [label.outline for label in again.section_labels if label.value]
    assert positive.equals_exact(study.outlines(kept.name)[0], 0.01)


def test_a_second_table_adds_findings_and_ratings_come_along(folder):
    study = ibd.open_study(folder / "study")
    ibd.keep_cohort(table(folder, HEADER, *ROWS[2:]), study)
    second = table(folder, "slide,patient,mpp,dx", "b.tif,8,4,control")
    ibd.keep_cohort(second, study, mapping=["crohns=dx:CD=yes,control=no"])
    study.rate("b.tif", finding="granuloma", value=True, rater="A")
    cohort = ibd.read_cohort(study)
    assert cohort.findings == ["active", "crohns", "granuloma"]
    assert cohort.negatives == {"crohns": "control"}
    assert [len(s.ratings) for s in cohort.slides] == [1, 0]


def test_a_study_lists_its_problems_too(folder):
    study = ibd.open_study(folder / "study")
    ibd.keep_cohort(table(folder, HEADER, *ROWS[2:]), study)
    study.add(folder / "a.tif")
    assert len(ibd.read_cohort(study).slides) == 2
    study.rate("a.tif", finding="active", value=True, rater="A")
    image(folder / "c.png", 2)
    assert "a.tif has no patient" in problems(study)
    assert "c.png: no longer the file" in problems(study)


def test_predict_takes_a_cohort_and_goes_on_past_a_missing_file(folder):
    path = table(folder, HEADER, "gone.tif,1,,,,,no", *ROWS[:3])
    outcomes = {o.path.name: o for o in ibd.predict_all(path, study=folder / "study")}
    assert "row 2: gone.tif: no such file" in outcomes["gone.tif"].error
    assert outcomes["a.tif"].summary.startswith("2 sections")
    study = ibd.open_study(folder / "study")
    assert study.details("a.tif") == {"patient": "007", "site": "colon"}
    assert study.result("b.tif").tissue.frame.mpp == 4
    assert "active: sections 1 yes, 2 no" in ibd.read_cohort(study).summary()
    assert ibd.propose_cohort(path, study).to_confirm


def test_predict_takes_a_study(folder):
    ibd.keep_cohort(table(folder, HEADER, *ROWS), folder / "first")
    (folder / "a.tif").unlink()
    outcomes = ibd.predict_all(folder / "first", study=folder / "second")
    assert [o.path.name for o in outcomes if not o.error] == ["b.tif"]
    assert [s.patient for s in ibd.read_cohort(folder / "second").slides] == ["8", "9"]


def test_the_overview_marks_each_section_in_its_own_colour(folder):
    [kept] = ibd.read_cohort(table(folder, HEADER, *ROWS[:2])).slides
    pixels = ibd.numbered_overview(kept)
    down = max(kept.open().width, kept.open().height, 1400) / 1400
    for label, colour in zip(kept.section_labels, [(0, 90, 156), (0, 107, 79)], strict=True):
        left, top, right, bottom = (round(edge / down) for edge in label.outline.bounds)
        assert (pixels[top:bottom, left:right] == colour).all(axis=2).sum() > 1000
