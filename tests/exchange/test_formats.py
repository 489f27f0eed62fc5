import json

import h5py
import numpy as np
import pandas as pd
import pytest
import shapely
import torch
import zarr
from PIL import Image
from planting import NAME, planted_slide
from slidemaking import MPP, SPOT, biopsy, spotter

import napari_ibd as ibd
from napari_ibd.exchange.export import FORMATS


@pytest.fixture
def result(study, slide):
    return ibd.predict(slide, [spotter()], study=study)


def test_qupath_gets_sections_and_patches_in_a_form_that_it_reads(study, slide, result, tmp_path):
    ibd.predict(slide, [spotter("chronic", synthetic=True)], study=study)
    [file] = ibd.export(study, tmp_path, "qupath")
    features = json.loads(file.read_text(), parse_constant=pytest.fail)["features"]
    table = pd.json_normalize([feature["properties"] for feature in features])
    assert table["objectType"].value_counts().to_dict() == {"tile": 96, "annotation": 2}
    assert len({feature["id"] for feature in features}) == len(features)
    assert table["classification.name"].isna().equals(table["classification.color"].isna())
    assert table["name"][0] == "Section 1 · chronic: not assessed · active: no"
    [hot] = table.index[table["classification.name"].str.startswith("predicted")]
    assert shapely.geometry.shape(features[hot]["geometry"]).bounds[:2] == SPOT[:2]
    assert table["measurements.p_active"][hot] == result.patches["p_active"].max()


def test_clam_features_go_with_their_coordinates(study, result, tmp_path):
    ibd.export(study, tmp_path, "clam")
    [scores] = result.scores
    with h5py.File(tmp_path / "h5_files" / "biopsy.h5") as file:
        assert (file["features"][:] == scores.arrays["embedding-0"]).all()
        assert (file["coords"][:] == result.patches[["x", "y"]].iloc[scores.numbers]).all(axis=None)
        assert (file["features"][:] == torch.load(tmp_path / "pt_files/biopsy.pt").numpy()).all()


def test_clam_coordinates_have_the_layout_of_clam(data, study, tmp_path):
    slide = data / "slides" / "cmu-1-small-region.svs"
    ibd.predict(slide, study=study, tiling=ibd.Tiling(size=256, mpp=0.499))

    def layout(path):
        with h5py.File(path) as file:
            coords = file["coords"]
            attributes = {k: (type(v), np.array(v).tolist()) for k, v in coords.attrs.items()}
            attributes["save_path"] = attributes["save_path"][0]
            return list(file), coords.dtype, coords.chunks, coords.maxshape, attributes

    theirs = data / "exchange" / "clam" / "cmu-1-small-region.constructed.h5"
    assert layout(ibd.export(study, tmp_path, "clam")[0]) == layout(theirs)


def test_several_models_and_namesakes_get_files_of_their_own(study, tmp_path):
    for seed, folder in enumerate("ab"):
        path = biopsy(tmp_path / folder / "x.tiff", seed=seed)
        ibd.predict(path, [spotter(), spotter("../up")], study=study)
    files = ibd.export(study, tmp_path / "out", "wsinfer")
    assert len(set(files)) == 4
    assert {file.parents[1] for file in files} == {tmp_path / "out" / n for n in ("active", "_up")}


def test_heatmaps_lie_where_their_patches_do(study, result, tmp_path):
    files = ibd.export(study, tmp_path, "ome-zarr")
    for path, heat in zip(files, (result.probability("active"), result.cam("active")), strict=True):
        group = zarr.open_group(path, mode="r")
        finest = group.attrs["multiscales"][0]["datasets"][0]
        image, (scale, shift) = group[finest["path"]][:], finest["coordinateTransformations"]
        np.testing.assert_array_equal(image, heat[:])
        peak = np.argwhere(image >= 0.99 * np.nanmax(image)).mean(0)
        place = (peak * scale["scale"] + shift["translation"]) / MPP + 0.5
        assert place == pytest.approx([SPOT[0] + 64] * 2, abs=0.01 if path == files[0] else 64)


def test_rated_patches_make_a_cohort_that_follows_the_ratings(study, tmp_path):
    slide = study.add(biopsy(tmp_path / "a.tiff", synthetic=True))
    ibd.predict(slide, [spotter()], study=study)
    study.describe(slide, patient="007")
    for patch, value in (SPOT, False), ((128, 128, 256), False), (SPOT, True):
        study.rate(slide, patch=patch, finding="active", value=value, rater="A")
        [table] = ibd.export(study, tmp_path / "out", "patches")
    cohort = ibd.read_cohort(table)
    assert sorted(image.labels["active"] for image in cohort.slides) == [False] * 4 + [True]
    assert {(s.patient, s.mpp, s.synthetic) for s in cohort.slides} == {("007", MPP, True)}
    assert len(list(table.parent.rglob("*.png"))) == 5
    lesion = Image.open(table.parent / "yes" / "a_x384_y384.png")
    assert (np.array(lesion) == slide.read(*SPOT, SPOT[2])).all()


def test_nothing_of_the_slide_leaves_but_its_name_and_size(study, tmp_path):
    planted = planted_slide(tmp_path)
    slide = study.add(planted.rename(planted.with_name("a.svs")))
    ibd.predict(slide, [spotter()], study=study)
    study.rate(slide, patch=SPOT, finding="active", value=True, rater="A")
    out = tmp_path / NAME / "out"
    for format in FORMATS:
        ibd.export(study, out, format)
    ibd.export_figure(study, slide, out / "figure.svg")
    files = [path for path in out.rglob("*") if path.is_file()]
    assert len(files) > 20
    assert [path for path in files if NAME.encode() in path.read_bytes()] == []


@pytest.mark.parametrize("format", [*list(FORMATS)[1:], "xml"])
def test_an_export_of_nothing_says_so(study, tmp_path, format):
    with pytest.raises(ibd.IbdError, match=r"nothing to export|no export format"):
        ibd.export(study, tmp_path / "out", format)
