"""Tiny stand-ins for the files that the docs name, written into the current folder.

`for_PAGE` adds what the commands of that page alone need.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
import timm
from review.raters import answer, words
from safetensors.torch import save_file
from slidemaking import spotter
from training.cohorts import GLASS, PINK, speckled, write_encoder, write_slides

import napari_ibd as ibd
from napari_ibd.review.rounds.pack import Pack
from napari_ibd.review.rounds.sitting import Sitting
from napari_ibd.slides.writer import write_slide

MPP = 1.2
"""A slide is then about one patch, and fine enough for `--set mpp=0.5`."""


def write_common():
    """What several pages take for granted."""
    cohort = _cohort("slides", range(12))
    cohort.to_csv("cohort.csv", index=False)
    _cohort("other", range(12, 16)).to_csv("other-hospital.csv", index=False)
    for finding in ("active", "crohns"):
        spotter(finding).save(f"models/{finding}")
    shutil.copy(cohort["slide"][0], "ileum.svs")


def _cohort(folder, patients):
    Path(folder).mkdir()
    table = pd.read_csv(path := write_slides(Path(folder), patients, mpp=MPP))
    path.unlink()
    table["patient"] = [f"P{number:02}" for number in patients]
    names = [f"{folder}/{patient}_ileum.tiff" for patient in table["patient"]]
    for old, new in zip(table["slide"], names, strict=True):
        Path(folder, old).rename(new)
    table = table.assign(slide=names, hospital=["AB"[number // 6 % 2] for number in patients])
    table["diagnosis"] = np.where(table["active"], "CD", "control")
    return table.assign(chronic=table["active"], crohns=table["active"])


def _scans(folder, name):
    """The cohort's slides, named as its table's cells fill in `name`; and that table."""
    table = pd.read_csv("cohort.csv").assign(number=range(12))
    table["Image"] = [name.format_map(row) for row in table.to_dict("records")]
    Path(folder).mkdir(parents=True)
    for slide, image in zip(table["slide"], table["Image"], strict=True):
        shutil.copy(slide, Path(folder, image))
    return table.assign(said=np.where(table["active"], "Yes", "No"))


def _workbook(path, table, **sheets):
    """Each sheet is {heading: column of the table}."""
    with pd.ExcelWriter(path) as book:
        for name, columns in sheets.items():
            sheet = pd.DataFrame({heading: table[own] for heading, own in columns.items()})
            sheet.to_excel(book, sheet_name=name, index=False)


def _study(folder, slides="cohort.csv"):
    ibd.predict_all(slides, [ibd.load_model("models/active")], study=folder)
    return ibd.open_study(folder)


def for_agreement():
    study = _study("STUDY", "other-hospital.csv")
    drawn = ibd.new_round(study, findings=["active"])
    for rater in "AB":
        answer(study, drawn, rater, active=words("y-n-n-y-"))
    Path("ratings.csv").write_text("id,A,B\na,0,1\nb,2,2\nc,4,3\n")


def for_archives():
    shutil.copytree("other", "archive/slides")


def for_choc():
    table = _scans("choc", "{number:02}_A_CA_A.tif")
    columns = {"Image": "Image"} | dict.fromkeys(["Abnormal", "Active", "Chronic"], "said")
    _workbook("Pediatric_IBD_StructuredData_BothRaters.xlsx", table, Images=columns)


def for_cohorts():
    _workbook(
        "labels.xlsx",
        _scans("scans", "{patient}_ileum_1.tiff"),
        Patients={"Patient number": "patient", "Diagnosis": "diagnosis"},
        Images={"Image": "Image", "Rater 1": "said"},
    )
    shutil.copytree("other", "FOLDER")


def for_exchange():
    pixels = np.full((6400, 8400, 3), GLASS[0], "u1")
    pixels[5400:6300, 7400:8300] = speckled(np.random.default_rng(0), PINK, 900)
    write_slide("ileum.svs", pixels, MPP)
    _study("work/pilot", "ileum.svs")
    outline = shapely.box(7500, 5500, 8200, 6200).__geo_interface__
    properties = {"objectType": "annotation", "classification": {"name": "Tumor"}}
    feature = {"type": "Feature", "geometry": outline, "properties": properties}
    Path("ileum.geojson").write_text(json.dumps([feature]))

    (folder := Path("breast-tumor-resnet34")).mkdir()
    config = {"architecture": "resnet34", "num_classes": 2, "class_names": ["Other", "Tumor"]}
    steps = [{"name": "Resize", "arguments": {"size": 64}}, {"name": "ToTensor"}]
    config |= {"patch_size_pixels": 64, "spacing_um_px": 4, "transform": steps}
    (folder / "config.json").write_text(json.dumps(config))
    weights = timm.create_model("resnet34", num_classes=2).state_dict()
    save_file(weights, folder / "model.safetensors")


def for_models():
    from napari_ibd.models.keras import libraries

    keras = libraries.keras()
    layers = [keras.layers.Conv2D(2, 3), keras.layers.GlobalMaxPooling2D()]
    last = keras.layers.Dense(1, "sigmoid")
    keras.Sequential([keras.Input((16, 16, 3)), *layers, last]).save("active.h5")


def for_rating():
    _study("pilot")
    study = _study("STUDY", "ileum.svs")
    ibd.new_round(study, findings=["active"])
    pack = Pack(ibd.pack_round(study, "sent").folder)
    Sitting(pack, "Ada").answer("active", "yes")
    pack.finish("Ada", Path("answers.json"))


def for_reports():
    _study("study")


def for_research():
    columns = {"Patient": "patient", "Active": "said", "Hospital": "hospital"}
    _workbook("labels.xlsx", _scans("scans", "{patient}_ileum.tiff"), Labels=columns)


def for_teaching():
    ibd.keep_cohort("cohort.csv", "work/pilot")
    study = ibd.open_study("work/pilot")
    for number in range(4):
        for finding in ("active", "granuloma"):
            slide, value = f"slides/P{number:02}_ileum.tiff", bool(number % 2)
            study.rate(slide, patch=(0, 0, 384), finding=finding, value=value, rater="Ada")


def for_training():
    write_encoder(Path("encoders/my-vit"), "test_vit")
