import gc
import shutil
import sqlite3
import threading
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from slidemaking import SPOT, biopsy, spotter

import napari_ibd as ibd
from napari_ibd.inference.engine import Engine
from napari_ibd.pipeline import analysis


def test_a_stored_result_reopens_without_slide_or_model(tmp_path, study):
    path = biopsy(tmp_path / "a.tiff")
    made = ibd.predict(path, [spotter()], study=study)
    path.unlink()
    stored = ibd.open_study(study.folder).result("a.tiff")
    pd.testing.assert_frame_equal(stored.patches, made.patches)
    pd.testing.assert_frame_equal(stored.sections, made.sections)
    np.testing.assert_array_equal(stored.cam("active"), made.cam("active"))


def test_a_second_run_computes_nothing_unless_the_model_differs(slide, study, monkeypatch):
    made = ibd.predict(slide, [spotter()], study=study)
    monkeypatch.delattr(analysis, "find_tissue")
    other = spotter()
    other.networks[0].head[-1].bias.data += 9
    assert ibd.predict(slide, [other], study=study).call("active").call == "yes"
    monkeypatch.delattr(Engine, "run")
    pd.testing.assert_frame_equal(
        ibd.predict(slide, [spotter()], study=study).patches, made.patches
    )


def test_a_later_run_keeps_other_findings(slide, study):
    for models in ([], [spotter()], [spotter("chronic")], []):
        ibd.predict(slide, models, study=study)
    assert sorted(study.result(slide).findings) == ["active", "chronic"]


def test_an_interrupted_run_stores_nothing(slide, study):
    def stop(progress):
        if progress.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ibd.predict(slide, [spotter()], study=study, progress=stop)
    assert study.result(slide) is None


@pytest.mark.parametrize("predict", [ibd.predict, ibd.predict_all])
def test_an_interrupted_run_ends_its_threads(biopsy_file, study, predict, request):
    gc.disable()  # The collector would end them too, but late and from any thread.
    request.addfinalizer(gc.enable)
    before, workers = set(threading.enumerate()), set()

    def stop(progress):
        if progress.stage == "Scoring patches" and progress.done:
            new = set(threading.enumerate()) - before
            workers.update(each for each in new if each.name.startswith("ThreadPoolExecutor"))
            raise KeyboardInterrupt

    # A notebook holds on to the last error like this, and so to every frame that it left.
    with pytest.raises(KeyboardInterrupt) as _held:
        predict(biopsy_file, [spotter()], study=study, progress=stop)
    assert {worker.is_alive() for worker in workers} == {False}


def test_a_cut_off_result_is_an_error_and_is_made_again(slide, study):
    ibd.predict(slide, [spotter()], study=study)
    [stage] = study.folder.rglob("scores-*")
    stage.write_bytes(stage.read_bytes()[:-500])
    with pytest.raises(ibd.StudyError, match="Analyse the slide again"):
        study.result(slide)
    ibd.predict(slide, [spotter()], study=study)
    assert study.result(slide).patches["p_active"].count() == 48


def test_a_given_pixel_size_is_remembered_and_a_corrected_one_voids_the_result(tmp_path, study):
    path = biopsy(tmp_path / "a.tiff", mpp=None)
    ibd.predict(ibd.open_slide(path, mpp=4), study=study)
    assert ibd.predict(path, study=study).tissue.frame.mpp == 4
    study.add(path, mpp=2)
    assert study.result(path) is None


def test_slides_of_one_name_stay_apart(tmp_path, study):
    for seed, folder in enumerate("ab"):
        study.add(biopsy(tmp_path / folder / "1.tiff", seed=seed))
    assert [entry.name for entry in study.slides()] == ["1.tiff", "b/1.tiff"]


def test_a_study_moves_with_its_slides(tmp_path):
    ibd.predict(biopsy(tmp_path / "old/slides/a.tiff"), study=tmp_path / "old/study")
    shutil.move(tmp_path / "old", tmp_path / "new")
    assert ibd.open_study(tmp_path / "new/study").slides()[0].open().width == 2304


def test_a_lost_database_never_passes_for_a_new_study(slide, study):
    ibd.predict(slide, study=study)
    study.rate(slide, patch=SPOT, finding="active", value=True, rater="A")
    for content in (b"", b"not a database" * 100):
        (study.folder / "study.sqlite").write_bytes(content)
        with pytest.raises(ibd.StudyError, match=r"study\.sqlite"):
            ibd.open_study(study.folder)
        assert (study.folder / "study.sqlite").read_bytes() == content


def test_a_newer_study_is_refused(study):
    with closing(sqlite3.connect(study.folder / "study.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(ibd.StudyError, match="newer"):
        ibd.open_study(study.folder)
