import pandas as pd
from slidemaking import biopsy, spotter

import napari_ibd as ibd


def exported(study, folder):
    files = ibd.export(study, folder)
    return {file.stem: pd.read_csv(file, dtype={"patient": str}) for file in files}


def test_calls_go_up_from_sections_to_slides_and_patients(tmp_path, study):
    study.set_rule("active", ibd.Rule(kind="top-k", k=1))
    for seed, (patient, lesion, models) in enumerate(
        [("007", True, [spotter()]), ("007", False, [spotter()]), ("008", False, [])]
    ):
        path = biopsy(tmp_path / f"{seed}.tiff", lesion, seed)
        ibd.predict(path, models, study=study)
        study.describe(path, patient=patient)
    tables = exported(study, tmp_path / "out")
    assert all(
        list(table)[:2] == ["slide", "patient"] for n, table in tables.items() if n != "patients"
    )
    assert tables["sections"]["active_call"].tolist() == ["yes", *["no"] * 3, *["not assessed"] * 2]
    assert tables["slides"]["active_call"].tolist() == ["yes", "no", "not assessed"]
    columns = ["patient", "active_positive", "active_assessed", "active_call"]
    assert tables["patients"][columns].to_numpy().tolist() == [
        ["007", 1, 4, "yes"],
        ["008", 0, 0, "not assessed"],
    ]
    assert tables["patches"]["p_active"].count() == 96


def test_users_text_stays_text(tmp_path, study):
    path = biopsy(tmp_path / "=côlon.tiff")
    ibd.predict(path, study=study)
    study.rate(path, section=1, finding="active", value=True, rater="@A", note='-2+3,"x"\ny')
    [rating] = exported(study, tmp_path / "out")["ratings"].itertuples()
    assert (rating.slide, rating.rater, rating.note) == ("'=côlon.tiff", "'@A", '\'-2+3,"x"\ny')


def test_an_empty_study_gives_empty_tables(tmp_path, study):
    assert all(table.empty for table in exported(study, tmp_path / "out").values())
