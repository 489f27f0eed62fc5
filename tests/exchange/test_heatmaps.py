import numpy as np
import pandas as pd
import pytest
import shapely
from exchange.drawn import BOUNDS, feature, geojson, sparse_slide
from slidemaking import MPP, spotter

import napari_ibd as ibd

HEADER = "minx,miny,width,height,prob_Other,prob_Tumor"


def heat_at(result, finding, x, y):
    heat = result.probability(finding)
    return heat[int(y * MPP / heat.mpp), int(x * MPP / heat.mpp)]


@pytest.mark.parametrize("name", ["breast", "prostate"])
def test_real_results_show_as_they_are(data, study, tmp_path, name):
    path = data / "exchange" / "wsinfer" / f"{name}-tumor-resnet34.csv"
    slide = sparse_slide(tmp_path / "a.tiff", 4096)
    assert "144 patches" in ibd.import_file(path, study, slide=slide)
    [file] = ibd.export(study, tmp_path / "out", "wsinfer")
    ours, theirs = (pd.read_csv(p).set_index(["minx", "miny"]).sort_index() for p in (file, path))
    pd.testing.assert_frame_equal(ours, theirs, atol=1e-6)


def test_imported_scores_make_no_call_and_no_rating(bring, study, slide):
    said = bring(f"{HEADER}\n300,150,150,150,0.25,0.75\n9000,0,150,150,0,1", "biopsy.csv")
    result = study.result(slide)
    assert "1 lying off the slide" in said
    assert heat_at(result, "Tumor", 301, 299) == pytest.approx(0.75)
    assert np.isnan(heat_at(result, "Tumor", 299, 299))
    assert set(result.sections["Tumor_call"]) == {"not assessed"}
    assert not study.ratings_of()


@pytest.mark.parametrize("tiling", [{}, {"overlap": 0.25}, {"mpp": 4.37, "overlap": 0.5}])
def test_our_own_table_comes_back_beside_the_result(bring, study, slide, tmp_path, tiling):
    before = ibd.predict(slide, [spotter().retiled(**tiling)], study=study).patches
    [file] = ibd.export(study, tmp_path / "out", "wsinfer")
    for _ in range(2):
        assert "no grid" not in bring(file)
    after = study.result(slide)
    assert after.findings == ["active", "active (imported)"]
    imported = after.patches.dropna(subset="p_active (imported)")
    scored = before.dropna(subset="p_active")
    assert np.abs(imported[["x", "y"]].to_numpy() - scored[["x", "y"]].to_numpy()).max() <= 1
    assert imported["p_active (imported)"].tolist() == pytest.approx(scored["p_active"].tolist())


def test_tiles_of_qupath_are_cropped_and_those_of_wsinfer_are_not(study, tmp_path):
    slide, box = sparse_slide(tmp_path / "a.tiff"), shapely.box(837, 651, 937, 751)
    for measured in ({"A": 0.9, "Area": 70}, {"prob_B": 0.8}):
        tile = feature(box, "A", objectType="tile", measurements=measured)
        said = ibd.import_file(geojson(tmp_path / "a.json", tile), study, slide=slide)
        assert "cells of 25 px" in said
    result = study.result(slide)
    assert heat_at(result, "A", 887 + BOUNDS[0], 700 + BOUNDS[1]) == pytest.approx(0.9)
    assert heat_at(result, "B", 887, 700) == pytest.approx(0.8)
    assert np.isnan([heat_at(result, "A", 887, 700), heat_at(result, "B", 820, 700)]).all()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0,0,9,9,5,95", "probability 5"),
        ("0,0,9,9,5%,95%", "row 2: prob_Other is '5%'"),
        ("1.050,0,9,9,0,1", "row 2: minx is '1.050'"),
        ("0,0,0,9,0,1", "no size"),
        ("", "nothing was imported"),
    ],
)
def test_odd_numbers_are_refused(bring, study, slide, row, cause):
    with pytest.raises(ibd.IbdError, match=cause):
        bring(f"{HEADER}\n{row}", "a.csv")
    assert study.result(slide) is None
