import numpy as np
import pandas as pd
import pytest
from training.cohorts import PINK, speckled
from training.hospitals import write_hospitals

import napari_ibd as ibd
from napari_ibd.inference.engine import Engine
from napari_ibd.models.network import Device
from napari_ibd.tissue.normalisation import normalize_stain
from napari_ibd.training.augmentation import changed
from napari_ibd.training.heads import eraser
from napari_ibd.training.remedies import balanced

EVEN = {"East": (4, 4), "West": (4, 4)}


def test_weights_make_yes_and_no_count_alike_in_each_hospital():
    table = pd.DataFrame({"value": [1] * 9 + [0] * 4 + [1], "hospital": [*"E" * 10, *"W" * 4]})
    sums = (
        table.assign(weight=balanced(table["value"], table["hospital"])).groupby(list(table)).sum()
    )
    np.testing.assert_allclose(sums["weight"], [5, 2, 5, 2])


def test_erasing_takes_the_hospital_and_leaves_the_finding_even_where_they_go_together():
    rng = np.random.default_rng(0)
    values = rng.random(2000) < 0.5
    west = values ^ (rng.random(2000) < 0.05)
    finding, hospital = rng.normal(size=(2, 40))
    points = rng.normal(size=(2000, 40)) + np.outer(values, finding) + np.outer(west, 3 * hospital)
    matrix = eraser(points, pd.DataFrame({"train": values * 1.0, "hospital": west}))
    assert np.abs(3 * hospital @ matrix).max() < 0.3
    assert finding @ matrix[:, 0] > 1.5


@pytest.mark.parametrize("variation", ["augment", "jitter", "crop"])
def test_each_patch_is_changed_in_its_own_way(variation):
    pixels = np.stack([speckled(np.random.default_rng(0), PINK, 64)] * 2)
    first, second = changed(pixels, [variation], np.random.default_rng(0))
    assert (first.shape, first.dtype) == (pixels.shape[1:], np.uint8)
    assert np.abs(first.astype(int) - second).mean() > 2


@pytest.mark.parametrize("recipe", ["linear", "attention"])
def test_remedies_fold_into_a_plain_model_with_grad_cam(recipe, frozen, tmp_path):
    cohort = write_hospitals(tmp_path / "a", EVEN)
    remedies, out = ["augment", "balance", "erase"], tmp_path / "model"
    options = {"remedies": remedies, "stain": "reinhard", "split": 0.25, "epochs": 3}
    ibd.train(cohort, recipe, out=out, settings=frozen, **options)
    model, tested = ibd.load_model(out), pd.read_csv(out / "predictions.csv")
    assert model.config.training.settings["remedies"] == remedies
    images = [
        normalize_stain(s.image(), "reinhard")
        for s in ibd.read_cohort(cohort).slides
        if s.name in set(tested["slide"])
    ]
    [outputs] = Engine([model], Device("cpu", "CPU")).run(model, np.stack(images), cam=True)
    np.testing.assert_allclose(outputs.logits[:, 0], tested["logit"], atol=5e-3)
    bias = model.networks[0].head.bias.item()
    np.testing.assert_allclose(outputs.cam.sum((1, 2, 3)) + bias, outputs.logits[:, 0], atol=5e-3)


def test_folds_hold_out_whole_hospitals(frozen, tmp_path):
    cohort = write_hospitals(tmp_path / "a", EVEN | {"North": (2, 0)})
    ibd.train(cohort, "linear", out=tmp_path / "model", by_hospital=True, settings=frozen)
    tested = pd.read_csv(tmp_path / "model/predictions.csv").merge(pd.read_csv(cohort), on="slide")
    assert tested.groupby("fold")["hospital"].agg(set).tolist() == [{"East"}, {"North"}, {"West"}]


@pytest.mark.parametrize(
    ("patients", "options", "cause"),
    [
        ({"East": (5, 5)}, {"remedies": ["erase"]}, "one hospital only"),
        ({"East": (5, 5)}, {"by_hospital": True}, "one hospital only"),
        ({"East": (5, 0), "West": (0, 5)}, {"remedies": ["balance"]}, "from two hospitals"),
        (EVEN, {"remedies": ["erase"], "by_hospital": True}, "from two hospitals"),
        (EVEN, {"by_hospital": True, "folds": 0}, "neither a split"),
        (EVEN, {"remedies": ["magic"]}, "'augment', 'balance'"),
        (EVEN, {"remedies": ["erase"], "recipe": "resnet18"}, "frozen encoder"),
    ],
)
def test_what_cannot_work_is_refused(patients, options, cause, frozen, tmp_path):
    cohort = write_hospitals(tmp_path / "a", patients)
    with pytest.raises(ibd.IbdError, match=cause):
        ibd.train(cohort, settings=frozen, **{"recipe": "linear", "folds": 2} | options)
