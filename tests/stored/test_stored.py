"""Every release must open what earlier ones wrote. Mend the code, and never the zip."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from slidemaking import SPOT

import napari_ibd as ibd
from napari_ibd.models import config
from napari_ibd.review.history import History
from napari_ibd.review.rounds.pack import Pack
from napari_ibd.study import database

ZIPS = sorted(Path(__file__).parent.glob("format-*.zip"))


@pytest.fixture(params=ZIPS, ids=lambda path: path.stem)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def test_the_newest_format_is_kept_here():
    assert len(ZIPS) >= max(config.FORMAT, database.FORMAT)


def test_a_study_keeps_all_that_people_entered(stored):
    study = ibd.open_study(stored / "study", create=False)
    ratings = study.ratings()
    assert ratings["blind"].tolist() == [True] * 4 + [False] * 2
    assert ratings[4:][["finding", "value", "rater", "note"]].to_numpy().tolist() == [
        ["active", "yes", "Zoë", "abscess"],
        ["nancy", 3, "Zoë", ""],
    ]
    [agreement] = ibd.agreement(study)
    assert (agreement.raters, agreement.n, agreement.kappa) == (("A", "B"), 2, 1)
    [slide] = ibd.read_cohort(study, ["active"]).slides
    assert (slide.patient, slide.site, slide.labels) == ("007", "colon", {"active": True})
    assert History(study.journal, "Zoë").undo()
    assert len(study.outlines(slide.fingerprint)) == 2


def test_a_study_finds_its_slide_and_shows_its_result(stored):
    study = ibd.open_study(stored / "study", create=False)
    [entry] = study.slides()
    assert entry.open().path.resolve() == (stored / "slides/côlon 1.tiff").resolve()
    result = study.result(entry)
    assert result.sections["patches"].tolist() == [20, 23, 4]
    assert str(result.call("active")) == "yes (1 of 3 sections)"
    assert result.patches.query("p_active > 0.5")[["x", "y"]].to_numpy().tolist() == [[*SPOT[:2]]]
    assert np.nanmax(result.cam("active")) > 0
    assert "Grad-CAM for" in ibd.report(study, stored / "report.html").read_text(encoding="utf-8")


def test_a_model_gives_the_answers_that_it_gave(stored):
    study, model = ibd.open_study(stored / "study"), ibd.load_model(stored / "model")
    [entry] = study.slides()
    now, then = ibd.predict(entry.open(), [model]), study.result(entry)
    difference = now.logits("active") - then.logits("active")
    assert np.isfinite(difference).sum() > 40
    assert np.nanmax(np.abs(difference)) < 1e-3


def test_a_pack_shows_its_tissue(stored):
    pack = Pack(stored / "pack")
    assert [pack.cut_out(showing.code).mpp for showing in pack.showings] == [4, 4]


def test_a_newer_format_is_refused_and_left_alone(stored):
    file, settings = stored / "study/study.sqlite", stored / "model/config.json"
    with closing(sqlite3.connect(file)) as connection:
        connection.execute(f"PRAGMA user_version = {database.FORMAT + 1}")
    newer = {"format": config.FORMAT + 1, "unheard of": True}
    settings.write_text(json.dumps(json.loads(settings.read_bytes()) | newer))
    before = file.read_bytes()
    with pytest.raises(ibd.StudyError, match=r"newer napari-ibd\. Upgrade"):
        ibd.predict_all(stored / "slides", study=file.parent)
    with pytest.raises(ibd.ModelError, match=r"newer napari-ibd\. Upgrade"):
        ibd.load_model(settings.parent)
    assert file.read_bytes() == before
