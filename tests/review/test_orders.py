import pandas as pd
from slidemaking import SPOT, biopsy, spotter

import napari_ibd as ibd
from napari_ibd.review.cards import Order, Query
from napari_ibd.review.sheet import Sheet
from napari_ibd.review.worklist import Item, Summary, anatomical_place


def test_sites_run_from_mouth_to_anus():
    sites = ["Oesophagus", "duodenum", "terminal ileum", "Caecum", "sigmoid colon", "rectum", "?"]
    assert sorted(set(sites), key=anatomical_place) == sites


def test_the_worklist_has_positives_first_and_negatives_last(tmp_path, study):
    study.set_rule("active", ibd.Rule(kind="top-k", k=1))
    for seed, (name, models) in enumerate(
        [("no", [spotter()]), ("none", []), ("yes", [spotter()])]
    ):
        ibd.predict(biopsy(tmp_path / f"{name}.tiff", name == "yes", seed), models, study=study)
    items = [Item(e, {}, Summary.of(Sheet(study.result(e), []))) for e in study.slides()]
    items.sort(key=lambda item: item.rank("active"))
    assert [item.entry.path.stem for item in items] == ["yes", "none", "no"]


def test_the_gallerys_orders(slide, study, tmp_path):
    sheet = Sheet(ibd.predict(slide, [spotter()], study=study), [])
    other = study.add(biopsy(tmp_path / "b.tiff", seed=1))
    ibd.predict(other, [spotter()], study=study)
    hot = Query("active").of_slide(slide.fingerprint, sheet)
    assert tuple(hot.loc[0, ["x", "y", "size"]]) == SPOT
    assert len(Query("active").of_slide(slide.fingerprint, sheet, section=2)) == 24
    unsure = Query("active", Order.UNCERTAINTY).of_study(study, {})
    assert len(unsure) == 96
    assert (unsure["p"] - 0.5).abs().is_monotonic_increasing
    alike = Query("active", Order.LIKENESS).like(sheet, [hot["number"][0]]).of_study(study, {})
    assert set(alike["slide"][:2]) == {slide.fingerprint, other.fingerprint}
    assert set(alike["x"][:2]) == {SPOT[0]}
    found = {"fingerprint": other.fingerprint, "x": [1440], "y": 160, "size": 64, "doubt": 0.9}
    doubted = Query("active", Order.DOUBT, suspects=pd.DataFrame(found)).of_study(study, {})
    assert doubted.loc[0, ["slide", "x", "y"]].tolist() == [other.fingerprint, 1408, 128]
    assert doubted["figure"].count() == 1
