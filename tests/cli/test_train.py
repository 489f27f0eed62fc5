import json
import re

import pytest
from slidemaking import biopsy, spotter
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


def test_missed_slides_show_where_no_section_is_labelled_yes(tmp_path, capsys):
    for n in range(4):
        biopsy(tmp_path / f"{n}.tiff", n % 2, n)
    rows = "".join(f"{n}.tiff,P{n},{n % 2}\n" for n in range(4))
    (table := tmp_path / "cohort.csv").write_text(f"slide,patient,active\n{rows}")
    spotter().save(tmp_path / "model")
    assert main(["evaluate", str(table), "--model", str(tmp_path / "model")]) == 0
    sections, _, slides = capsys.readouterr().out.partition("by slide: 2 of 4 yes")
    assert "by section: 0 of 4 yes" in sections
    assert re.search(r"Sensitivity +0\.000", slides)


@pytest.mark.parametrize("setting", ["rate", "rate=fast", "speed=1"])
def test_a_bad_setting_gives_one_line(tmp_path, capsys, setting):
    command = ["train", "cohort.csv", "--recipe", "attention", "--finding", "active"]
    assert main([*command, "--out", str(tmp_path), "--set", setting])
    (line,) = capsys.readouterr().err.splitlines()
    assert setting.split("=")[0] in line
