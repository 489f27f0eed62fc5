import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
import timm
from training.cohorts import write_slides

import napari_ibd as ibd
from napari_ibd.cli import main
from napari_ibd.models import encoders
from napari_ibd.training.cache import VARIABLE

TOP = Path(__file__).parents[1]
PAGES = [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", "").replace("[--json]", "--json").splitlines()
    return [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("napari-ibd ")
    ]


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_every_command_and_option_exists(page):
    assert [words for words in commands(page) if main([*words, "--help"])] == []


def test_a_wrong_option_would_be_noticed():
    assert main(["predict", "a.svs", "--colour", "--help"]) == 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_python_name_exists(page):
    assert set(re.findall(r"(?<![\w-])ibd\.(\w+)", page.read_text("utf-8"))) <= set(dir(ibd))


def test_the_guides_run_from_a_folder_to_a_round(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(VARIABLE, str(tmp_path / "cache"))
    small = timm.create_model("test_resnet", num_classes=0)
    monkeypatch.setattr(encoders, "_pretrained", lambda *_: small)
    (scans := Path("scans")).mkdir()
    table = write_slides(scans, mpp=2)
    for number in range(12):
        (scans / f"slide-{number}.tiff").rename(scans / f"P{number}_ileum.tiff")
    table.unlink()
    labels = [(f"P{n}", "Yes" if n % 2 else "No", "AB"[n // 6]) for n in range(12)]
    pd.DataFrame(labels, columns=["Patient", "Active", "Hospital"]).to_excel(
        "labels.xlsx", index=False
    )
    for words in commands(TOP / "docs/research.md") + commands(TOP / "docs/rating.md"):
        assert main(words) == 0, words
    assert len(list(Path("for-qupath").glob("*.geojson"))) == 12
    assert ibd.load_model("models/active-2").findings == ["active"]
