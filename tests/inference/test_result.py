import numpy as np
import pytest
from slidemaking import GLASS, biopsy, spotter

import napari_ibd as ibd
from napari_ibd.inference.engine import Engine
from napari_ibd.slides.writer import write_slide

FOCAL = ibd.Rule(kind="top-k", k=1)


def test_another_rule_changes_the_calls_and_runs_no_network(slide, monkeypatch):
    result = ibd.predict(slide, [spotter()])
    monkeypatch.delattr(Engine, "run")
    focal = result.with_rule("active", FOCAL)
    assert result.sections["active_share"].tolist() == [1 / 24, 0]
    assert result.sections["active_call"].tolist() == ["no", "no"]
    assert focal.sections["active_call"].tolist() == ["yes", "no"]
    assert focal.fragments["active_call"].tolist() == ["yes", "no"]
    assert str(focal.call("active")) == "yes (1 of 2 sections)"


def test_with_no_model_a_slide_is_only_measured(slide):
    result = ibd.predict(slide, [])
    assert not result.sections.filter(like="_call").size
    assert result.patches["cellularity"].max() > 0
    with pytest.raises(ibd.IbdError, match="no model ran"):
        result.cam("active")


def test_an_untrained_model_makes_no_call(slide):
    result = ibd.predict(slide, [ibd.new_model("section-cnn", ["active"])])
    assert set(result.sections["active_call"]) == {"not assessed"}
    assert "untrained" in " ".join(result.notes)


@pytest.mark.parametrize(("synthetic", "call"), [(True, "no"), (False, "not assessed")])
def test_a_synthetic_model_calls_synthetic_slides_only(tmp_path, synthetic, call):
    result = ibd.predict(
        biopsy(tmp_path / "a.tiff", synthetic=synthetic), [spotter(synthetic=True)]
    )
    assert result.call("active").call == call


@pytest.mark.parametrize(("site", "call"), [("Colon", "no"), ("ileum", "not assessed")])
def test_a_model_calls_only_the_sites_that_it_knows(slide, study, site, call):
    ibd.predict(slide, [spotter(sites=["colon"])], study=study)
    study.describe(slide, site=site)
    assert study.result(slide).call("active").call == call


def test_a_slide_too_coarse_for_the_model_gets_no_call(biopsy_file):
    result = ibd.predict(ibd.open_slide(biopsy_file, mpp=12), [spotter().retiled(size=512)])
    assert "needs 4 µm/px" in result.withheld("active")


def test_a_section_with_no_usable_patch_is_not_negative(slide):
    model = spotter().retiled(mpp=40, tissue_rule={"limit": 0.9})
    result = ibd.predict(slide, [model])
    assert result.sections["active_call"].tolist() == ["not assessed"] * 2
    assert np.isnan(result.cam("active")).all()


def test_a_blank_slide_says_no_tissue(tmp_path, study):
    write_slide(tmp_path / "blank.tiff", np.full((512, 512, 3), GLASS, np.uint8), 4)
    ibd.predict(tmp_path / "blank.tiff", [spotter()], study=study)
    assert study.result("blank.tiff").describe() == "no tissue; active: not assessed"


def test_scores_that_are_all_alike_raise_a_warning(slide):
    model = spotter()
    assert "input range" not in " ".join(ibd.predict(slide, [model]).notes)
    model.networks[0].head[-1].weight.data.zero_()
    assert "input range" in " ".join(ibd.predict(slide, [model]).notes)


@pytest.mark.parametrize("logit", [np.nan, np.inf, -np.inf])
def test_a_network_that_overflows_is_an_error_and_stores_nothing(slide, study, logit):
    model = spotter()
    model.networks[0].head[-1].bias.data[0] = logit
    with pytest.raises(ibd.ModelError, match="infinite or no number"):
        ibd.predict(slide, [model], study=study)
    assert study.result(slide) is None
