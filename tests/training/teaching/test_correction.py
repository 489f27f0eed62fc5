from dataclasses import replace

import numpy as np
import pytest
import torch
from training.teaching.patches import EVERYWHERE, LESION, NORMAL, rate_slide

import napari_ibd as ibd
from napari_ibd.inference.engine import Engine
from napari_ibd.models.config import Calibration, Feed, Finding, Rule, Training
from napari_ibd.models.encoders import load_encoder, with_heads
from napari_ibd.training.heads import Head
from napari_ibd.training.teaching.teacher import Teacher

METRICS = {"chronic": {"auc": 0.9}, "active": {"auc": 0.8}}


def trained(model, **facts):
    training = Training(recipe="linear", metrics=METRICS, **facts).having_seen(["Ann"], [])
    return replace(model, config=model.config.model_copy(update={"training": training}))


@pytest.fixture(params=["one network with attention", "two networks with hidden layers"])
def base(request, frozen):
    torch.manual_seed(0)
    if request.param.startswith("two"):
        model = ibd.new_model("section-cnn", ["chronic", "active"])
        return trained(model.retiled(size=64, overlap=0))
    encoder = load_encoder(frozen["encoder"], Feed(size=64, mpp=8))
    choices = {"calibration": Calibration(scale=3, shift=-1), "rule": Rule(kind="attention")}
    findings = [Finding(name=name, **choices) for name in ("chronic", "active")]
    heads = [Head(encoder.networks[0].head.in_features, attention=True) for _ in findings]
    return trained(with_heads(encoder, heads, findings))


def test_a_correction_moves_its_own_finding_and_no_other(study, rated, base, tmp_path):
    fingerprint, before = base.fingerprint(), ibd.predict(rated, [base])
    ibd.teach(study, "Active", base).save(tmp_path / "model")
    after = ibd.predict(rated, [ibd.load_model(tmp_path / "model")])
    change = after.logits("active") - before.logits("active")
    assert change[LESION] > 0 > change[list(NORMAL)].max()
    np.testing.assert_allclose(after.logits("chronic"), before.logits("chronic"), atol=1e-5)
    assert after.rule("active") == before.rule("active")
    assert base.fingerprint() == fingerprint


def test_stored_scores_are_reused_and_agree_with_the_saved_model(study, rated, base, monkeypatch):
    tissue = ibd.predict(rated, [base], study=study).tissue
    teacher = Teacher(study, "active", base)
    with monkeypatch.context() as patched:
        patched.delattr(Engine, "score")
        teacher.refit()
        scores = teacher.scores(rated)
    teacher.explain(rated, scores, EVERYWHERE)
    shown, saved = ibd.Result(tissue, [scores]), ibd.predict(rated, [teacher.model()])
    np.testing.assert_allclose(shown.logits("active"), saved.logits("active"), atol=1e-3)
    cam = saved.scores[0].of("cam", "active")
    np.testing.assert_allclose(scores.of("cam", "active"), cam, atol=1e-4)
    assert shown.sections["active_score"][0] == pytest.approx(
        saved.sections["active_score"][0], 1e-3
    )


def test_its_history_grows_and_its_old_figures_go(study, rated, base):
    study.describe(rated, patient="Bob", site="ileum")
    base = trained(base, sites=("colon",), synthetic=True)
    training = ibd.teach(study, "active", base).config.training
    assert [training.saw(name) for name in ("Ann", "Bob", "Cy")] == [True, True, False]
    assert (training.sites, training.synthetic) == (("colon", "ileum"), True)
    assert list(training.metrics) == ["chronic"]


def test_slides_that_the_base_saw_are_no_test(study, add, base):
    for number in (1, 3, 5):
        study.describe(rate_slide(study, add(number)), patient="Ann")
    teacher = Teacher(study, "active", base)
    teacher.refit()
    assert "too few" in teacher.quality()


def test_an_untrained_model_stays_without_calls(study, rated):
    model = ibd.new_model("section-cnn", ["active"]).retiled(size=64, overlap=0)
    assert ibd.teach(study, "active", model).config.training is None


def test_a_model_without_the_finding_is_refused(study):
    with pytest.raises(ibd.ModelError, match="no finding 'active', only crohns"):
        ibd.teach(study, "active", ibd.new_model("section-cnn", ["crohns"]))
