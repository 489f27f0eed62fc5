import multiprocessing
import random
import sqlite3
import time
from multiprocessing.sharedctypes import RawValue

import pytest
from slidemaking import SPOT, biopsy, spotter

import napari_ibd as ibd
from napari_ibd.review.sheet import Sheet


def test_the_latest_answer_of_each_rater_is_in_force(slide, study):
    for rater, value in [("A", True), ("B", "unsure"), ("A", False)]:
        study.rate(slide, section=2, finding="active", value=value, rater=rater)
    study.rate(slide, patch=SPOT, finding="nancy", value=3, rater="A", note="=1+1")
    table = ibd.open_study(study.folder).ratings()
    assert table[["section", "rater", "value"]].to_numpy().tolist() == [
        [2, "B", "unsure"],
        [2, "A", "no"],
        [1, "A", 3],
    ]
    assert table.iloc[2][["x", "y", "size", "note"]].tolist() == [*SPOT, "=1+1"]


@pytest.mark.parametrize(
    "wrong", [{"section": 3}, {"patch": (9999, 0, 9)}, {"value": "maybe"}, {"rater": " "}]
)
def test_a_rating_that_makes_no_sense_is_refused(slide, study, wrong):
    with pytest.raises(ibd.StudyError):
        study.rate(slide, **{"finding": "active", "value": True, "rater": "A"} | wrong)
    assert study.ratings().empty


def test_ratings_outlive_a_new_grid_and_a_moved_file(tmp_path, study):
    path = biopsy(tmp_path / "a.tiff")
    ibd.predict(path, [spotter()], study=study)
    study.rate(path, patch=SPOT, finding="active", value=True, rater="A")
    before = study.ratings()
    moved = path.rename(tmp_path / "renamed.tiff")
    with pytest.raises(ibd.SlideError, match="moved"):
        study.slides()[0].open()
    assert len(study.register.find_again([moved])) == 1
    result = ibd.predict(study.slides()[0].open(), [spotter().retiled(size=64)], study=study)
    assert study.ratings().equals(before)
    assert (Sheet(result, study.ratings_of()).patches("active") == "yes").sum() == 4


def test_a_full_disk_is_an_error_and_loses_nothing(slide, study, monkeypatch):
    study.rate(slide, finding="active", value=True, rater="A")
    connect = sqlite3.connect

    def full(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")
        return connection

    monkeypatch.setattr(sqlite3, "connect", full)
    with pytest.raises(ibd.StudyError, match="disk is full"):
        study.rate(slide, finding="active", value=False, rater="A", note="x" * 99_999)
    assert study.ratings()["value"].tolist() == ["yes"]


def rate_for_ever(folder, confirmed):
    study = ibd.open_study(folder)
    while True:
        study.rate("biopsy.tiff", finding=str(confirmed.value), value=True, rater="A")
        confirmed.value += 1


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="too slow")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_fifty_kills_while_rating_lose_no_confirmed_rating(slide, study):
    study.register.add(slide)
    confirmed, chance = RawValue("i", 0), random.Random(0)
    for _ in range(50):
        before = confirmed.value
        process = multiprocessing.get_context("fork").Process(
            target=rate_for_ever, args=(study.folder, confirmed)
        )
        process.start()
        while confirmed.value == before and process.is_alive():
            time.sleep(0.001)
        time.sleep(chance.uniform(0, 0.02))
        process.kill()
        process.join()
        kept = {int(rating.finding) for rating in ibd.open_study(study.folder).ratings_of()}
        assert confirmed.value > before
        assert kept >= set(range(confirmed.value))
