import json
import subprocess
import sys

import pandas as pd
import pytest
from slidemaking import biopsy, spotter

import napari_ibd as ibd
from napari_ibd.cli import main


@pytest.fixture
def run(capfd):
    def run(*arguments):
        return main(list(map(str, arguments))), *capfd.readouterr()

    return run


def test_info_prints_one_json_value(run, tmp_path):
    status, out, _ = run("info", biopsy(tmp_path / "a.tiff", mpp=None), "--json")
    expected = {"width": 2304, "height": 1024, "mpp": None, "levels": 5, "format": "generic-tiff"}
    assert (status, json.loads(out)) == (0, expected)


def test_one_bad_slide_does_not_stop_a_folder(run, tmp_path):
    folder = tmp_path / "slides"
    content = biopsy(folder / "c.tiff").read_bytes()
    biopsy(folder / "b.tiff", mpp=None)
    (folder / "a.svs").write_bytes(content[: len(content) // 2])
    (folder / "._c.tiff").write_text("a Mac's twin")
    spotter().save(tmp_path / "model")
    status, out, err = run(
        "predict", folder, "--out", tmp_path / "s", "--model", tmp_path / "model"
    )
    cut, unknown, summary, heading, *failures = err.splitlines()
    assert heading.startswith("2 failed")
    assert [f"Error: {line.strip()}" for line in failures] == [cut, unknown]
    assert status == 1
    assert out.startswith("c.tiff: 2 sections")
    assert ("a.svs" in cut, "--mpp" in unknown, "1 of 3 on CPU" in summary) == (True,) * 3
    assert run("predict", folder / "b.tiff", "--out", tmp_path / "s", "--mpp", 4)[0] == 0
    assert run("export", tmp_path / "s", "--format", "csv", "--out", tmp_path / "csv")[0] == 0
    sections = pd.read_csv(tmp_path / "csv/sections.csv")
    assert (
        sections[["slide", "mpp"]].to_numpy().tolist() == [["b.tiff", 4]] * 2 + [["c.tiff", 4]] * 2
    )


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["info", "gone.svs"], "gone.svs"),
        (["view", "gone.svs"], "gone.svs"),
        (["predict", "{}", "--out", "s", "--model", "gone"], "gone"),
        (["predict", "{}", "--out", "s", "--mpp", "-1"], "-1"),
        (["predict", "{}", "--out", "s", "--device", "tpu"], "tpu"),
        (["predict", "{}", "--out", "{}"], "biopsy.tiff"),
        (["predict", "{}"], "--out"),
        (["export", "gone", "--out", "csv"], "gone"),
    ],
)
def test_bad_input_gives_one_line(run, biopsy_file, tmp_path, monkeypatch, arguments, named):
    monkeypatch.chdir(tmp_path)
    status, out, err = run(*(argument.format(biopsy_file) for argument in arguments))
    assert (bool(status), out, len(err.splitlines())) == (True, "", 1)
    assert named in err


def test_what_needs_no_network_imports_no_torch(biopsy_file, tmp_path):
    script = """
import sys
from napari_ibd.cli import main
slide, study = sys.argv[1:]
assert not any(map(main, [["--help"], ["info", slide], ["predict", slide, "--out", study]]))
assert not {"torch", "napari", "qtpy"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script, biopsy_file, tmp_path], check=True)


def test_with_no_display_the_demo_prints_its_calls_and_saves_a_picture(run, tmp_path, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    status, out, _ = run("demo", "--out", tmp_path)
    study = ibd.open_study(tmp_path)
    calls = [
        [study.result(entry).call(finding).call for finding in ("abnormal", "active", "chronic")]
        for entry in study.slides()
    ]
    assert status == 0
    assert calls == [["yes", "yes", "no"], ["no", "no", "no"], ["yes", "no", "yes"]]
    assert "active: yes (2 of 2 sections)" in out
    assert (tmp_path / "demo.png").stat().st_size > 100_000
