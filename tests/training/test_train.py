import threading

import numpy as np
import pandas as pd
import pytest
from safetensors.torch import load_file
from training.cohorts import LESION, write_encoder, write_images, write_slides

import napari_ibd as ibd
from napari_ibd.training import learner

SMALL = {"size": 64, "rate": 1e-3}


class Stop(Exception):
    pass


def weights(model):
    return np.concatenate([w.flatten() for w in model.networks[0].state_dict().values()])


def test_the_section_cnn_learns_and_keeps_its_out_of_fold_predictions(images, tmp_path):
    out = tmp_path / "model"
    model = ibd.train(images, "section-cnn", ["active"], out=out, folds=2, epochs=8, settings=SMALL)
    training = model.config.training
    assert training.metrics["active"]["section"]["chosen"]["auc"]["mean"] > 0.95
    assert training.counts == {"patients": 12, "slides": 24, "sections": 24, "patches": 24}
    predictions = pd.read_csv(out / "predictions.csv")
    assert len(predictions) == 24
    assert set(predictions.groupby("patient")["fold"].nunique()) == {1}
    assert ibd.load_model(out).fingerprint() == model.fingerprint()


def test_a_stopped_run_resumes_and_ends_as_the_same_seed_does(images, cache, monkeypatch):
    def run(**options):
        options = {"folds": 2, "epochs": 3, "settings": SMALL} | options
        return ibd.train(images, "section-cnn", ["active"], **options)

    def counted(self, number):
        if stopping and number == 3:
            raise Stop
        epochs.append(number)
        return epoch(self, number)

    epoch, epochs, stopping = learner.Descender._epoch, [], False
    monkeypatch.setattr(learner.Descender, "_epoch", counted)
    whole = run()
    needed, stopping = len(epochs), True
    with pytest.raises(Stop):
        run()
    stopping, epochs = False, []
    assert run().fingerprint() == whole.fingerprint()
    assert len(epochs) <= needed - 2
    assert not list((cache / "runs").iterdir())
    assert not np.array_equal(weights(run(seed=1, epochs=1)), weights(run(epochs=1)))


def test_the_progress_callback_stops_the_run_and_its_threads(images, tmp_path):
    def progress(step):
        if step.stage.startswith("Training") and step.done:
            raise Stop

    options = {"epochs": 10_000, "settings": SMALL | {"patience": 10_000}, "progress": progress}
    before = set(threading.enumerate())
    with pytest.raises(Stop):
        ibd.train(images, "section-cnn", ["active"], out=tmp_path / "model", folds=2, **options)
    assert not (tmp_path / "model").exists()
    assert not [t for t in set(threading.enumerate()) - before if "ThreadPoolExecutor" in t.name]


def test_test_patients_change_nothing_in_the_model(tmp_path, frozen):
    def run():
        return ibd.train(table, "attention", ["active"], split=0.25, epochs=3, settings=frozen)

    table = write_images(tmp_path)
    first = run()
    tested = [n for n in range(12) if not first.config.training.saw(f"Name{n}")]
    assert len(tested) in (3, 4)
    other = tmp_path / "other"
    other.mkdir()
    write_images(other, [101 + n for n in tested])
    for n in tested:
        (other / f"image-{101 + n}-0.png").replace(tmp_path / f"image-{n}-0.png")
    second = run()
    np.testing.assert_array_equal(weights(first), weights(second))
    assert first.config.findings == second.config.findings
    assert first.config.training.metrics != second.config.training.metrics


def test_resnet18_starts_from_the_encoder(images, tmp_path):
    settings = {"encoder": write_encoder(tmp_path / "encoder", "resnet18"), "size": 64}
    model = ibd.train(images, "resnet18", ["active"], folds=0, epochs=1, settings=settings)
    start = load_file(tmp_path / "encoder" / "model.safetensors")["conv1.weight"]
    assert 0 < (model.networks[0].trunk.conv1.weight - start).abs().max() < start.std()
    assert model.config.training.metrics == {}


def test_attention_finds_the_one_diseased_patch_that_the_vote_misses(slides, frozen, tmp_path):
    settings = frozen | {"rate": 0.02}
    model = ibd.train(slides, "attention", ["active"], folds=2, epochs=30, settings=settings)
    figures = model.config.training.metrics["active"]["section"]
    assert figures["chosen"]["balanced_accuracy"]["value"] == 1
    assert figures["published"]["sensitivity"]["value"] == 0

    write_slides(tmp_path, [100, 101])
    normal, active = (ibd.predict(tmp_path / f"slide-{n}.tiff", [model]) for n in (100, 101))
    assert (normal.call("active").call, active.call("active").call) == ("no", "yes")
    hottest = active.patches.loc[active.patches["p_active"].idxmax()]
    assert (hottest["x"] + 32, hottest["y"] + 32) == LESION
    assert np.nanmax(normal.cam("active")) < 0.5 < np.nanmax(active.cam("active")) < 1.5


def test_findings_share_one_encoder_and_keep_their_own_heads(tmp_path, frozen):
    table = write_images(tmp_path, chronic=lambda rows: 1 - rows["active"])
    model = ibd.train(table, "linear", ["active", "chronic"], folds=3, settings=frozen)
    assert len(model.networks) == 1
    figures = ibd.evaluate(
        write_images(tmp_path, range(20, 26), chronic=lambda r: 1 - r["active"]), model
    )
    assert figures["active"]["accuracy"] == figures["chronic"]["accuracy"] == 1


def test_a_shared_model_names_no_patient_and_no_path(tmp_path, frozen):
    table = write_slides(tmp_path, range(6), synthetic=True)
    ibd.train(table, "linear", ["active"], out=tmp_path / "model", folds=0, settings=frozen)
    text = (tmp_path / "model" / "config.json").read_text()
    slide = ibd.open_slide(tmp_path / "slide-0.tiff")
    for secret in ("name0", "slide-0", slide.fingerprint, tmp_path.parent.name):
        assert secret not in text.lower()
    training = ibd.load_model(tmp_path / "model").config.training
    assert (training.synthetic, training.sites) == (True, ("colon",))
    assert training.saw("Name0")
    assert training.saw("renamed", slide.fingerprint)
    assert not training.saw("Name6", "0" * 32)


@pytest.mark.parametrize(
    ("recipe", "options", "message"),
    [
        ("cnn", {}, "no recipe 'cnn'"),
        ("linear", {"settings": {"l1": 0}}, "cannot take that setting .l1"),
        ("section-cnn", {"epochs": 0}, "epochs"),
        ("section-cnn", {"folds": 1}, "2 or more"),
        ("section-cnn", {"split": 25}, "such as 0.25"),
        ("section-cnn", {"sensitivity": 95}, "such as 0.95"),
        ("linear", {"settings": {"encoder": "nonesuch", "mpp": 8}}, "nonesuch: this encoder"),
        ("resnet18", {}, "has only 8 µm/px"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(slides, cache, recipe, options, message):
    with pytest.raises(ibd.IbdError, match=message):
        ibd.train(slides, recipe, ["active"], **options)
    assert not cache.exists()
