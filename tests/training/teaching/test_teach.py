import numpy as np
import pytest
from training.cohorts import write_slides
from training.teaching.patches import LESION, NORMAL, rate, rate_slide

import napari_ibd as ibd
from napari_ibd.cli import main
from napari_ibd.training.teaching import pupil


def test_a_saved_model_finds_the_lesion_on_another_slide(study, rated, add, tmp_path):
    ibd.teach(study, "active").save(tmp_path / "model")
    result = ibd.predict(add(3), [ibd.load_model(tmp_path / "model")])
    assert result.patches["p_active"].idxmax() == LESION
    assert not result.withheld("active")
    cam = result.cam("active")
    heat = np.nan_to_num(cam[:])
    peak = np.array(np.unravel_index(heat.argmax(), heat.shape)) * cam.mpp / 8
    assert (np.abs(peak - 160) <= 32).all()


def test_the_model_says_what_it_learned_from(study, rated, add):
    study.describe(rated, patient="Ann", site="ileum")
    unrated = add(2)
    study.describe(unrated, patient="Bob", site="colon")
    config = ibd.teach(study.folder, "active").config
    training = config.training
    assert training.counts == {"patients": 1, "slides": 1, "sections": 1, "patches": 4}
    assert (training.sites, training.synthetic) == (("ileum",), False)
    assert training.saw("ann")
    assert training.saw(fingerprint=rated.fingerprint)
    assert not training.saw("Bob", unrated.fingerprint)
    assert config.findings[0].cam_scale > 0


def test_synthetic_slides_teach_no_calls_on_real_ones(study, add, tmp_path):
    write_slides(tmp_path, [1], synthetic=True)
    rate_slide(study, study.add(tmp_path / "slide-1.tiff"))
    result = ibd.predict(add(3), [ibd.teach(study, "active")])
    assert result.call("active").call == "not assessed"


@pytest.mark.parametrize("answers", [[], [True, True], [False, "unsure"]])
def test_it_needs_a_yes_and_a_no(study, add, answers):
    slide = add(1)
    study.rate(slide, section=1, finding="active", value=True, rater="A")
    for number, value in zip(NORMAL, answers, strict=False):
        rate(study, slide, number, value)
    with pytest.raises(ibd.IbdError, match="Rate at least one patch yes and one no"):
        ibd.teach(study, "active")


def test_no_model_is_made_without_a_rated_slide_that_has_gone(study, rated, tmp_path):
    write_slides(tmp_path, [3])
    rate_slide(study, study.add(tmp_path / "slide-3.tiff"))
    (tmp_path / "slide-3.tiff").rename(tmp_path / "elsewhere.tiff")
    with pytest.raises(ibd.SlideError, match=r"slide-3\.tiff"):
        ibd.teach(study, "active")


def test_the_command_teaches_and_corrects(study, rated, tmp_path, capsys):
    command = ["teach", str(study.folder), "--finding", "active", "--out"]
    assert main([*command, str(tmp_path / "first")]) == 0
    assert "1 yes and 3 no. There are too few" in capsys.readouterr().out
    assert main([*command, str(tmp_path / "second"), "--model", str(tmp_path / "first")]) == 0
    assert ibd.load_model(tmp_path / "second").config.name == "taught-active-corrected"


def test_the_command_makes_no_study_of_a_mistyped_folder(tmp_path, capsys):
    assert main(["teach", str(tmp_path / "slip"), "--finding", "a", "--out", str(tmp_path)]) == 1
    assert "no study" in capsys.readouterr().err
    assert not (tmp_path / "slip").exists()


def test_the_default_grid_is_that_of_a_study_with_no_model(study, data):
    slide = study.add(data / "slides" / "cmu-1-small-region.svs")
    plain = ibd.predict(slide).scores[0].patches
    assert pupil.FEED.grid(slide.frame) == plain.grid
    dense = plain.table.loc[plain.kept].sort_values("cellularity")[["x", "y", "size"]].to_numpy()
    for patch, value in ((dense[0], False), (dense[-1], True)):
        study.rate(slide, patch=patch, finding="dense", value=value, rater="A")
    taught = ibd.predict(slide, [ibd.teach(study, "dense")]).patches
    assert taught["excluded"].equals(plain.table["excluded"])
    assert taught["p_dense"].corr(taught["cellularity"], "spearman") > 0.5
