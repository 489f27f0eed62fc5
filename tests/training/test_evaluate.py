import shutil

import pandas as pd
import pytest
from training.cohorts import write_slides, write_table

import napari_ibd as ibd


@pytest.fixture
def model(tmp_path, frozen):
    (folder := tmp_path / "training").mkdir()
    table = write_slides(folder, range(6), synthetic=True)
    return ibd.train(table, "linear", ["active"], folds=0, settings=frozen)


def test_patients_from_training_are_left_out_by_name_or_by_slide(model, tmp_path):
    table = pd.read_csv(write_slides(tmp_path, range(10, 16), synthetic=True))
    table.loc[0, ["patient", "active"]] = "Name0", 1
    shutil.copy(tmp_path / "training" / "slide-1.tiff", tmp_path / "slide-11.tiff")
    table.loc[1, "active"] = 0
    figures = ibd.evaluate(write_table(tmp_path, table), model)
    assert figures["withheld"] == 2
    assert figures["active"]["accuracy"] == figures["active"]["auc"] == 1


def test_there_are_no_figures_where_the_model_makes_no_call(model, tmp_path):
    figures = ibd.evaluate(write_slides(tmp_path, range(10, 13)), model)
    assert figures["withheld"] == 3
    assert set(figures["active"].values()) == {None}


def test_a_cohort_without_the_finding_is_refused(slides):
    with pytest.raises(ibd.CohortError, match="no label for crohns"):
        ibd.evaluate(slides, ibd.new_model("section-cnn", ["crohns"]))
