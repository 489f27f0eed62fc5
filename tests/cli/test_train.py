import json

import pytest
from training.cohorts import write_images

import napari_ibd as ibd
from napari_ibd.cli import main
from napari_ibd.evaluation.metrics import METRICS
from napari_ibd.training.cache import VARIABLE

MAP = ["--map", "crohns=diagnosis:CD=yes,control=no"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(tmp_path / "cache"))


def cohort(folder, patients):
    return str(
        write_images(
            folder, patients, diagnosis=lambda t: t["active"].map(["control", "CD"].__getitem__)
        )
    )


def test_train_then_evaluate(tmp_path, capsys):
    out = tmp_path / "model"
    command = ["train", cohort(tmp_path, range(8)), "--recipe", "section-cnn", "--out", str(out)]
    command += ["--finding", "crohns", *MAP, "--epochs", "1", "--size", "64", "--set", "batch=2"]
    assert main([*command, "--split", "0.25", "--json"]) == 0
    printed = capsys.readouterr()
    assert "8 patients" in printed.err
    assert set(json.loads(printed.out)["crohns"]["section"]) == {"chosen", "published"}
    assert (out / "report.html").exists()
    config = ibd.load_model(out).config
    assert (config.training.settings["batch"], config.findings[0].negative) == (2, "control")

    assert main([*command, "--folds", "0"]) == 0
    assert {path.name for path in out.iterdir()} == {"config.json", "weights.safetensors"}

    command = ["evaluate", cohort(tmp_path, range(5, 12)), "--model", str(out), *MAP]
    capsys.readouterr()
    assert main([*command, "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (list(figures["crohns"]), figures["withheld"]) == ([*METRICS, "unfamiliar"], 3)
    assert main(command) == 0
    assert "4 of 8 yes" in capsys.readouterr().out


@pytest.mark.parametrize("setting", ["rate", "rate=fast", "speed=1"])
def test_a_bad_setting_gives_one_line(tmp_path, capsys, setting):
    command = ["train", "cohort.csv", "--recipe", "attention", "--finding", "active"]
    assert main([*command, "--out", str(tmp_path), "--set", setting])
    (line,) = capsys.readouterr().err.splitlines()
    assert setting.split("=")[0] in line
