import json

import numpy as np
import pandas as pd
import pytest
from training.cohorts import write_images, write_table

import napari_ibd as ibd
from napari_ibd.cli import main
from napari_ibd.training.suspects import doubts


def test_the_command_lists_flipped_labels_first(tmp_path, frozen, capsys):
    table = pd.read_csv(write_images(tmp_path, each=4))
    table.loc[[0, 13], "active"] = 1 - table["active"]
    table.loc[20, "active"] = None
    command = ["suspects", str(write_table(tmp_path, table)), "--finding", "active"]
    command += ["--encoder", frozen["encoder"]]
    assert main([*command, "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert len(rows) == 47
    assert {(row["slide"], row["label"]) for row in rows[:2]} == {
        ("image-0-0.png", True),
        ("image-3-1.png", False),
    }
    assert rows[1]["doubt"] > 0.5 > rows[2]["doubt"]
    assert [rows[0][key] for key in ("section", "x", "y", "size")] == [1, None, None, None]
    assert main([*command, "--top", "1"]) == 0
    assert capsys.readouterr().out.splitlines()[1].endswith(rows[0]["slide"])


def test_rated_and_excluded_patches_of_a_study_are_no_suspects(tmp_path, slides, frozen):
    study = ibd.open_study(tmp_path / "study")
    for number in range(4):
        slide = study.add(slides.parent / f"slide-{number}.tiff", mpp=2)
        study.describe(slide, patient=f"Name{number}")
        study.rate(slide, section=1, finding="active", value=number % 2 == 1, rater="A")
    before = ibd.suspects(study, "active", encoder=frozen["encoder"])
    own = before[before["fingerprint"] == slide.fingerprint]
    assert (set(own["slide"]), set(own["size"])) == ({"slide-3.tiff"}, {224})
    assert before["doubt"].is_monotonic_decreasing
    places = own[["x", "y", "size"]].to_numpy(int).tolist()
    for patch, finding in zip(places, ("active", "artifact"), strict=False):
        study.rate(slide, patch=patch, finding=finding, value=True, rater="A")
    after = ibd.suspects(study, "active", encoder=frozen["encoder"])
    left = after[after["fingerprint"] == slide.fingerprint][["x", "y", "size"]].to_numpy(int)
    assert sorted(left.tolist()) == sorted(places[2:])


def test_a_patient_cannot_vouch_for_their_own_labels():
    """Each patient has a look of their own, which says nothing of the label."""
    patient, rng = np.arange(600) // 30, np.random.default_rng(0)
    features = rng.normal(size=(20, 400))[patient] + rng.normal(0, 0.1, (600, 400))
    table = pd.DataFrame({"patient": patient, "train": patient % 2})
    read = features.astype("f4").__getitem__
    assert doubts(table, read).mean() == pytest.approx(0.5, abs=0.1)
    assert doubts(table.assign(patient=range(600)), read).mean() < 0.2


def test_too_few_patients_are_refused(tmp_path, frozen):
    with pytest.raises(ibd.CohortError, match="1 who have a yes and 2 who have a no"):
        ibd.suspects(write_images(tmp_path, range(3)), "active", encoder=frozen["encoder"])
