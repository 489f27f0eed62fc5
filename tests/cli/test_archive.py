import os
import re
import sys
from functools import partialmethod
from io import BytesIO, TextIOWrapper

import pytest
from archives import archive
from rich.progress import Progress
from slidemaking import biopsy, spotter

import napari_ibd as ibd
from napari_ibd.cli import main
from napari_ibd.pipeline.analysis import Analysis


def test_a_terminal_shows_the_time_left_and_a_rerun_skips(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    # Every step is drawn, however quick the machine.
    monkeypatch.setattr(Progress, "update", partialmethod(Progress.update, refresh=True))
    command = ["predict", str(archive(tmp_path / "slides", 3)[0].parent), "--out", f"{tmp_path}/s"]
    assert main(command) == 0
    assert re.search(r"Slides.*[23]/3.*\d:\d\d:\d\d", capsys.readouterr().err)
    monkeypatch.delattr(Analysis, "steps")
    assert main(command) == 0
    assert "Analysed 0 of 3, and skipped 3" in capsys.readouterr().err


def test_only_the_same_work_is_skipped(biopsy_file, study):
    def skipped(models, **options):
        [outcome] = ibd.predict_all(biopsy_file, models, study=study, **options)
        assert not outcome.error
        return outcome.skipped

    assert [skipped([]), skipped([spotter()]), skipped([spotter()])] == [False, False, True]
    assert not skipped([spotter().retiled(overlap=0.5)])
    assert not skipped([spotter()])
    assert not skipped([spotter()], mpp=5)
    assert not skipped([spotter()], settings=ibd.TissueSettings(min_fragment_mm2=0.1))


def test_spaces_and_accents_work_even_in_a_log_that_cannot_spell_them(tmp_path, monkeypatch):
    """On Windows, output that goes to a file is in the system's code page."""
    monkeypatch.setattr(sys, "stdout", log := TextIOWrapper(BytesIO(), "cp1252"))
    folder = tmp_path / "Łódź, côlon #1 100%"
    slide, study = biopsy(folder / "Łukasz 结肠.tiff"), folder / "étude 1"
    spotter().save(folder / "modèle 1")
    for command in (
        ["info", slide],
        ["predict", slide, "--out", study, "--model", folder / "modèle 1"],
        ["export", study, "--out", folder / "tableaux écrits"],
        ["report", study, "--out", folder / "résumé 1.html"],
    ):
        assert main(list(map(str, command))) == 0
    log.flush()
    assert b"ukasz" in log.buffer.getvalue()
    for file in ("tableaux écrits/sections.csv", "résumé 1.html"):
        assert slide.name in (folder / file).read_text(encoding="utf-8")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_in_an_old_encoding_is_to_be_renamed(tmp_path, study):
    path = biopsy(tmp_path / "a.tiff").rename(tmp_path / os.fsdecode(b"caf\xe9.tiff"))
    [outcome] = ibd.predict_all(path, study=study)
    assert "Rename the file" in outcome.error
