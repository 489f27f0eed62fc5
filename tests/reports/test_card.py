import json
from dataclasses import replace

import pytest
from evaluation.simulation import cross_validate, simulate

import napari_ibd as ibd
from napari_ibd.cli import main
from napari_ibd.models.config import Finding, Rule, Training


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    model, folder = ibd.new_model("section-cnn", ["active"]), tmp_path_factory.mktemp("model")
    finding = Finding(name="active", negative="control", rule=Rule(kind="top-k", threshold=0.8))
    training = Training(
        recipe="section-cnn",
        synthetic=True,
        sites=("colon", "ileum"),
        counts={"patients": 10},
        metrics=cross_validate(simulate(10, contrast=3)).summary(),
    ).having_seen(["007"], [])
    network = model.config.networks[0].model_copy(update={"findings": (finding,)})
    config = model.config.model_copy(update={"training": training, "networks": (network,)})
    replace(model, config=config).save(folder)
    return folder, training


def test_the_card_tells_feed_training_and_figures(trained, capsys):
    folder, training = trained
    assert main(["model", "show", str(folder)]) == 0
    card = capsys.readouterr().out
    mcc = training.metrics["active"]["section"]["published"]["mcc"]
    for fact in (
        *("128 px at 8 µm/px (1024 µm), 25% overlap", "RGB, 0-1", "10 patients", "colon, ileum"),
        *("no calls on real slides", "No stands for: control", "3 highest patches is above 0.8"),
        f"{mcc['value']:.3f} ({mcc['low']:.2f} to {mcc['high']:.2f})",
    ):
        assert fact in card


def test_json_is_the_python_card_and_holds_no_trace_of_patients(trained, capsys):
    folder, training = trained
    main(["model", "show", str(folder), "--json"])
    printed = capsys.readouterr().out
    assert json.loads(printed) == ibd.model_card(folder)
    assert json.loads(printed)["training"]["metrics"] == training.metrics
    assert training.seen[0] not in printed


def test_an_untrained_model_says_so(capsys):
    ibd.show_model(ibd.new_model("section-cnn", ["active"]))
    assert "nothing, so it makes no calls" in capsys.readouterr().out


def test_a_folder_without_a_model_is_one_line(tmp_path, capsys):
    assert main(["model", "show", str(tmp_path)]) == 1
    assert capsys.readouterr().err.count("\n") == 1
