import cv2
import numpy as np
import pandas as pd
import pytest
from slidemaking import GLASS as BARE
from training.cohorts import DARK, PINK, speckled, write_images, write_table

import napari_ibd as ibd
from napari_ibd.inference.aggregation import Tally
from napari_ibd.review.sheet import Sheet
from napari_ibd.review.worklist import urgency
from napari_ibd.slides.writer import write_slide
from napari_ibd.training.guard import summarise


def striped(side):
    pixels = np.full((side, side, 3), PINK, np.uint8)
    pixels[np.arange(side) % 16 < 8] = 190, 60, 110
    return pixels


def mounted(path, *pieces):
    """Square pieces of 256 px, side by side."""
    rows = [cv2.copyMakeBorder(p, *[64] * 4, cv2.BORDER_CONSTANT, value=BARE) for p in pieces]
    write_slide(path, np.hstack(rows), 8)
    return path


@pytest.fixture(scope="module")
def model(slides, frozen, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NAPARI_IBD_CACHE", str(tmp_path_factory.mktemp("cache")))
        out = tmp_path_factory.mktemp("model")
        ibd.train(slides, "linear", out=out, folds=0, settings=frozen)
    return ibd.load_model(out)


def patients(rng, count):
    """Each has an offset of its own. One in five is diseased, and varies more."""
    patient = np.arange(count).repeat(10)
    ill = patient % 5 == 0
    points = 5 + rng.normal(size=(count, 24))[patient] + rng.normal(size=(len(patient), 24))
    points += 0.7 * rng.normal(size=points.shape) * ill[:, None]
    return points, pd.DataFrame({"patient": patient // 5 * 7 + patient % 5, "train": ill})


def test_the_limit_holds_for_new_patients_and_for_the_diseased_among_them():
    rng = np.random.default_rng(0)
    summary = summarise(*patients(rng, 200))
    points, table = patients(rng, 2000)
    flagged = summary.distance(points) > 1
    assert 0.01 < flagged.mean() < 0.07
    assert flagged[table["train"]].mean() < 0.12


def test_strange_tissue_keeps_its_score_is_never_negative_and_comes_first(model, study, tmp_path):
    usual = speckled(np.random.default_rng(99), PINK, 256)
    results = [
        ibd.predict(mounted(tmp_path / f"{name}.tiff", piece), [model], study=study)
        for name, piece in (("usual", usual), ("strange", striped(256)))
    ]
    assert [result.call("active").call for result in results] == ["no", "unfamiliar"]
    stored = study.result("strange.tiff", tables_only=True)
    scored = stored.patches.dropna(subset="p_active")
    assert scored["unfamiliar"].all()
    assert (
        stored.patches["unfamiliar"].sum() == len(scored) == stored.sections["active_unfamiliar"][0]
    )
    assert stored.sections["active_score"].notna().all()
    assert "unlike what" in " ".join(stored.notes)
    assert "no" not in stored.patch_calls("active")
    first, second = (Sheet(result, []).sections("active")[0] for result in results)
    assert urgency(second) < min(urgency(first), (0, -1))


def test_one_patch_rated_no_does_not_clear_an_unfamiliar_section(model, study, tmp_path):
    path = mounted(tmp_path / "strange.tiff", striped(256))
    result = ibd.predict(path, [model], study=study)
    study.rate(path, patch=(64, 64, 64), finding="active", value=False, rater="A")
    [section] = Sheet(result, study.ratings_of(result.fingerprint)).sections("active")
    assert (section.rated, section.call) == (1, "")


def test_an_unfamiliar_section_keeps_its_slide_from_negative():
    assert str(Tally.of(["no", "unfamiliar"])) == "unfamiliar (0 of 1 section, 1 unfamiliar)"
    assert Tally.of(["yes", "unfamiliar"]).call == "yes"


def test_another_stain_warns(model, tmp_path):
    for colour, warned in ((PINK, False), ((150, 140, 215), True)):
        piece = speckled(np.random.default_rng(99), colour, 256)
        notes = ibd.predict(mounted(tmp_path / f"{warned}.tiff", piece), [model]).notes
        assert ("stain differs" in " ".join(notes)) == warned


def test_figures_count_the_unfamiliar(images, frozen, tmp_path):
    trained = ibd.train(images, "linear", folds=2, settings=frozen)
    assert trained.config.training.metrics["active"]["section"]["chosen"]["unfamiliar"] < 8
    table = pd.read_csv(write_images(tmp_path, range(20, 22)))
    for number, name in enumerate(table["slide"]):
        cv2.imwrite(tmp_path / name, np.roll(striped(80), number, 0))
    figures = ibd.evaluate(write_table(tmp_path, table), trained)["active"]
    assert figures["unfamiliar"] == 4
    assert figures["auc"] is not None


def test_a_model_with_no_summary_says_so(slides, frozen, tmp_path):
    bare = ibd.train(slides, "linear", folds=0, settings=frozen | {"guard": False})
    result = ibd.predict(
        mounted(tmp_path / "a.tiff", speckled(np.random.default_rng(), DARK, 256)), [bare]
    )
    assert "no summary" in " ".join(result.notes)
    assert not result.patches["unfamiliar"].any()
    assert not ibd.model_card(bare)["guard"]
