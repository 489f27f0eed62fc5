"""Nothing confirmed is lost, no half-written result is shown, and a rerun finishes the job."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from archives import archive, assert_same_result
from mishaps import moments, run_apart
from slidemaking import SPOT, biopsy, spotter

import napari_ibd as ibd
from napari_ibd.pipeline import analysis


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """An archive, and what an undisturbed run makes of it."""
    folder = tmp_path_factory.mktemp("biopsies de Zoë")
    paths = archive(folder / "lames numérisées", 3)
    spotter().save(folder / "modèle 1")
    command = ["predict", paths[0].parent, "--model", folder / "modèle 1", "--out"]
    study = folder / "study"
    status, _, steps = run_apart(study, *command, study)
    assert status == 0
    results = list(map(ibd.open_study(study).result, paths))
    return SimpleNamespace(paths=paths, command=command, results=results, steps=steps)


@pytest.fixture
def rated(sound, tmp_path):
    study = ibd.open_study(tmp_path / "étude pilote")
    study.rate(study.add(sound.paths[0]), patch=SPOT, finding="active", value=True, rater="Zoë")
    return study


def people_entered(study):
    with closing(sqlite3.connect(study.folder / "study.sqlite")) as connection:
        return connection.execute("SELECT * FROM edits JOIN changes ON edit = edits.id").fetchall()


def count_whole_results(folder, sound):
    """Every result that the study shows must be that of the undisturbed run."""
    study, count = ibd.open_study(folder), 0
    for path, expected in zip(sound.paths, sound.results, strict=True):
        if study.register.find(path) and (found := study.result(path)):
            assert_same_result(found, expected)
            count += 1
    return count


def test_predict_killed_at_random_moments(sound, rated, tmp_path):
    before, counts, kills = people_entered(rated), [], 0
    for moment in moments(sound.steps):
        kills += not run_apart(tmp_path, *sound.command, rated.folder, **moment)
        counts.append(count_whole_results(rated.folder, sound))
    assert kills >= 3
    assert counts == sorted(counts)
    assert run_apart(tmp_path, *sound.command, rated.folder).status == 0
    assert count_whole_results(rated.folder, sound) == 3
    assert people_entered(rated) == before


def test_predict_killed_while_it_makes_the_study(sound, tmp_path):
    for step in range(6):
        folder = tmp_path / str(step)
        assert not run_apart(folder, "predict", sound.paths[0], "--out", folder, kill_at=step)
        assert ibd.open_study(folder).add(sound.paths[0])


def test_predict_on_a_full_disk_stops_with_one_line(sound, rated, tmp_path):
    pytest.importorskip("resource")
    before = people_entered(rated)
    for room in (100, 9_000, 30_000):
        status, [error], _ = run_apart(tmp_path, *sound.command, rated.folder, room=room)
        assert (status, str(rated.folder) in error) == (1, True)
        assert count_whole_results(rated.folder, sound) < 3
    assert not list(rated.folder.rglob(".partial-*"))
    assert run_apart(tmp_path, *sound.command, rated.folder).status == 0
    assert count_whole_results(rated.folder, sound) == 3
    assert people_entered(rated) == before


@pytest.mark.parametrize("stage", ["Slides", "tissue", "Scoring patches"])
def test_a_slide_that_is_taken_away_fails_alone(sound, study, tmp_path, monkeypatch, stage):
    """Emptied, as an open file outlives its name but not the loss of its drive."""
    paths = [shutil.copy(path, tmp_path) for path in sound.paths[:2]]
    model, find_tissue = spotter().retiled(size=64, mpp=2), analysis.find_tissue

    def take_away(now):
        if now == stage:
            (tmp_path / sound.paths[0].name).write_bytes(b"")

    monkeypatch.setattr(analysis, "find_tissue", lambda *a: take_away("tissue") or find_tissue(*a))
    lost, kept = ibd.predict_all(paths, [model], study=study, progress=lambda p: take_away(p.stage))
    assert (lost.path.name in lost.error, kept.error) == (True, "")
    assert len(study.results.analysed()) == 1
    monkeypatch.undo()
    shutil.copy(sound.paths[0], tmp_path)
    assert [o.skipped for o in ibd.predict_all(paths, [model], study=study)] == [True, False]
    assert_same_result(study.result(paths[0]), ibd.predict(paths[0], [model]))


def test_two_runs_and_a_rater_share_one_new_study(sound, tmp_path):
    folder = tmp_path / "study"
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(run_apart, tmp_path, *sound.command, folder) for _ in range(2)]
        study, count = ibd.open_study(folder), 0
        slide = study.add(sound.paths[0])
        while not all(run.done() for run in runs):
            study.rate(slide, finding=str(count), value=True, rater="A")
            count_whole_results(folder, sound)
            count += 1
    assert [run.result().status for run in runs] == [0, 0]
    assert count_whole_results(folder, sound) == 3
    assert len(study.ratings()) == count > 0


def test_a_database_that_is_briefly_unreadable_is_an_error_and_never_empty(rated, tmp_path):
    file, before = rated.folder / "study.sqlite", people_entered(rated)
    other = biopsy(tmp_path / "other.tiff", seed=7)
    aside = file.rename(tmp_path / "aside")
    for work in (rated.ratings, lambda: ibd.predict_all(other, study=rated)):
        with pytest.raises(ibd.StudyError, match=r"study\.sqlite"):
            work()
    assert not file.exists()
    aside.rename(file)
    assert people_entered(rated) == before


def test_a_database_that_is_cut_short_is_refused_and_left_alone(rated):
    file = rated.folder / "study.sqlite"
    content = file.read_bytes()
    for length in (0, 50, 4096, len(content) // 2, len(content) - 4096, len(content) - 100):
        file.write_bytes(content[:length])
        with pytest.raises(ibd.StudyError, match=r"study\.sqlite.*backup"):
            ibd.open_study(rated.folder).ratings()
        assert file.read_bytes() == content[:length]
