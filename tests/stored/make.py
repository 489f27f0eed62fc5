"""Zip a tiny study, model and pack as this release writes them.

usage, with tests/ on the Python path: make.py tests/stored/format-N.zip
Add a file when a format's number rises. Never replace one: users' own files are like them.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import shapely
from review.raters import answer, words
from slidemaking import SPOT, biopsy, spotter

import napari_ibd as ibd
from napari_ibd.review.corrections import Corrections
from napari_ibd.review.history import History


def fill(folder):
    slide, cohort = biopsy(folder / "slides/côlon 1.tiff"), folder / "cohort.csv"
    rows = "slide,patient,site,active\nslides/côlon 1.tiff,007,colon,yes\n"
    cohort.write_text(rows, encoding="utf-8")
    spotter().save(folder / "model")
    study = ibd.open_study(folder / "study")
    ibd.predict_all(cohort, [ibd.load_model(folder / "model")], study=study)

    drawn = ibd.new_round(study, findings=["active"])
    ibd.pack_round(study, folder / "pack")
    for rater in "AB":
        answer(study, drawn, rater, active=words("yn"))
    study.rate(slide, patch=SPOT, finding="active", value=True, rater="Zoë", note="abscess")
    study.rate(slide, finding="nancy", value=3, rater="Zoë")
    study.rate(slide, section=2, finding="chronic", value="unsure", rater="Zoë")
    History(study.journal, "Zoë").undo()
    study.set_rule("active", ibd.Rule(kind="top-k", k=1))
    study.paint(slide, shapely.box(1536, 256, 1664, 384), "fold")
    foot = shapely.box(60, 645, 460, 950)
    Corrections(study, "Zoë").draw_section(study.slides()[0].fingerprint, foot)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        fill(Path(scratch))
        shutil.make_archive(str(Path(sys.argv[1]).with_suffix("")), "zip", scratch)
