import re
import shlex
import shutil
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import MagicMock

import docfiles
import pytest
import timm

import napari_ibd as ibd
from napari_ibd.cli import main
from napari_ibd.models import encoders
from napari_ibd.review import places
from napari_ibd.training.cache import VARIABLE
from napari_ibd.training.recipes import RECIPES, AttentionRecipe

TOP = Path(__file__).parents[1]
PAGES = [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]
GUIDE = TOP / "docs/research.md"
NOT_RUN = {
    "demo": "opens a window",
    "view slides/": "opens a window",
    "view pilot": "opens a window",
    "view SLIDE_OR_STUDY": "opens a window",
    "round rate STUDY": "opens a window",
    "predict archive/slides --out study --model models/active --scheduler tcp://HOST:8786": (
        "needs a scheduler"
    ),
    "train": "only names the command",
    "evaluate": "only names the command",
    "COMMAND --help": "stands for any command",
}


class BriefAttention(AttentionRecipe):
    epochs: int = 1


def commands(page):
    """Those of its sh blocks and its sentences, in order, with what is optional given."""
    text = page.read_text("utf-8").replace("\\\n", "")
    found = re.findall(r"```sh\n(.*?)```|`(napari-ibd [^`]*)`", text, re.DOTALL)
    lines = re.sub(r"[][]", "", "\n".join(map("".join, found))).splitlines()
    return [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("napari-ibd ")
    ]


def runnable(page):
    return [words for words in commands(page) if " ".join(words) not in NOT_RUN]


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_every_command_and_option_exists(page):
    assert [
        words for words in commands(page) if words[0] != "COMMAND" and main([*words, "--help"])
    ] == []


def test_a_wrong_option_would_be_noticed():
    assert main(["predict", "a.svs", "--colour", "--help"]) == 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_python_name_exists(page):
    assert set(re.findall(r"(?<![\w-])ibd\.(\w+)", page.read_text("utf-8"))) <= set(dir(ibd))


def test_what_is_listed_as_not_run_is_still_in_the_docs():
    assert set(NOT_RUN) <= {" ".join(words) for page in PAGES for words in commands(page)}


@pytest.fixture(scope="module")
def common(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("docs")):
        docfiles.write_common()
    return folder


@pytest.fixture
def folder(common, tmp_path, monkeypatch):
    """A reader's own, with a tiny encoder in place of the one that is downloaded."""
    monkeypatch.setitem(RECIPES, "attention", BriefAttention)
    monkeypatch.chdir(shutil.copytree(common, tmp_path / "reader"))
    monkeypatch.setenv(VARIABLE, str(common.with_name("docs-cache")))
    monkeypatch.setattr(places, "user_data_path", lambda *_, **__: tmp_path / "home")
    small, pretrained = timm.create_model("test_resnet", num_classes=0), encoders._pretrained

    def offline(name, size):
        return pretrained(name, size) if Path(name).is_dir() else small

    monkeypatch.setattr(encoders, "_pretrained", offline)


@pytest.mark.parametrize("page", list(filter(runnable, PAGES)), ids=lambda page: page.name)
def test_a_pages_commands_run_one_after_another(page, folder, monkeypatch):
    if page.name == "models.md" and not find_spec("tensorflow"):
        pytest.skip("install the tensorflow extra")
    if page != GUIDE:  # Plots would take much of the time.
        monkeypatch.setattr("napari_ibd.reports.page.data_url", lambda figure: "")
        monkeypatch.setattr("napari_ibd.reports.training.plots", MagicMock())
    getattr(docfiles, f"for_{page.stem}", lambda: None)()
    for words in runnable(page):
        assert main(words) == 0, words
        assert "--out" not in words or Path(words[words.index("--out") + 1]).exists(), words
    if page == GUIDE:
        assert len(list(Path("for-qupath").glob("*.geojson"))) == 12
        assert ibd.load_model("models/active-2").findings == ["active"]
        for words in runnable(TOP / "docs/rating.md")[:2]:
            assert main(words) == 0, words
