import io

import pytest
from study.cohort.lab import slide, table, two_sections

import napari_ibd as ibd
from napari_ibd.cli import main

HEADER = "slide,patient,section,active"


class Terminal(io.StringIO):
    def isatty(self):
        return True


def run(*arguments):
    return main(list(map(str, arguments)))


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("é serial")
    two_sections(folder / "a.tif")
    return table(folder, HEADER, "a.tif,1,1,no", "a.tif,1,2,yes")


def test_a_draft_is_checked_and_kept_unasked_where_files_have_one_section(tmp_path, capsys):
    slide(tmp_path / "007_1_yes.tif")
    assert run("cohort", tmp_path, "--pattern", "{patient}_{section}_{active}") == 0
    assert run("cohort", tmp_path / "cohort.csv", "--check") == 0
    assert "1 patient, 1 slide, 1 labelled section\nactive: " in capsys.readouterr().out
    assert run("cohort", tmp_path / "cohort.csv", "--study", tmp_path / "study") == 0
    assert ibd.read_cohort(tmp_path / "study").slides[0].patient == "007"


def test_check_prints_every_problem_and_fails(tmp_path, capsys):
    assert run("cohort", table(tmp_path, HEADER, "a.tif,1,,no", "b.tif,2,,no"), "--check") == 1
    assert capsys.readouterr().err.count("no such file") == 2


def test_without_a_terminal_section_labels_wait_for_yes(serial, tmp_path, capsys):
    assert run("cohort", serial, "--study", tmp_path) == 1
    assert "--yes" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["overviews"]
    assert len(list(tmp_path.glob("overviews/a-*.jpg"))) == 1
    assert run("cohort", serial, "--study", tmp_path, "--yes") == 0
    assert all(label.confirmed for label in ibd.read_cohort(tmp_path).slides[0].section_labels)


@pytest.mark.parametrize(("typed", "status"), [("y\n", 0), ("n\n", 1), ("", 1)])
def test_a_terminal_is_asked(serial, tmp_path, monkeypatch, typed, status):
    monkeypatch.setattr("sys.stdin", Terminal(typed))
    assert run("cohort", serial, "--study", tmp_path) == status
    assert (tmp_path / "study.sqlite").exists() == (status == 0)
