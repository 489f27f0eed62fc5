from functools import cache

import cv2
import numpy as np
import pytest
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from napari_ibd.core.errors import IbdError
from napari_ibd.demo.biopsy import Biopsy
from napari_ibd.slides.slide import open_slide

FINDINGS = ["active", "chronic"]


@cache
def draw(seed, sections=1, **findings):
    """Pixels and lesions, both at 8 µm/px."""
    biopsy = Biopsy(seed, sections=sections, mpp=8, **findings)
    return biopsy.pixels(), biopsy.lesions()


def tissue(pixels):
    return ndimage.binary_fill_holes(ndimage.binary_closing(pixels[..., 1] < 225, iterations=3))


def patch_shares(mask):
    rows, columns = (range(0, side, 96) for side in mask.shape)
    return np.array([mask[y : y + 128, x : x + 128].sum() for y in rows for x in columns]) / 128**2


def difference(one, other):
    return abs(cv2.blur(one.astype(np.float32) - other, (5, 5))).mean(axis=-1)


def test_a_seed_repeats_its_slide_and_another_seed_does_not():
    assert np.array_equal(Biopsy(1, sections=1, mpp=8).pixels(), draw(1)[0])
    assert not np.array_equal(draw(1)[0], draw(2)[0])


def test_a_coarse_slide_looks_like_the_fine_one_when_read_at_8_um(tmp_path):
    views = []
    for mpp in (1, 4):
        path = tmp_path / f"{mpp}.tiff"
        lesions = Biopsy(1, active=True, chronic=True, sections=1, mpp=mpp).write(path)
        slide = open_slide(path)
        assert slide.mpp == pytest.approx(mpp)
        assert (slide.height * mpp / 8, slide.width * mpp / 8) == lesions.abnormal.shape
        views.append(slide.read(0, 0, *lesions.abnormal.shape[::-1], lesions.mpp))
    fine, coarse = (view[tissue(views[0])] for view in views)
    assert coarse.mean(axis=0) == pytest.approx(fine.mean(axis=0), abs=3)
    assert coarse.std(axis=0) == pytest.approx(fine.std(axis=0), rel=0.1)
    assert np.corrcoef(fine[:, 1], coarse[:, 1])[0, 1] > 0.85


def test_a_normal_slide_has_no_lesion():
    assert not draw(1)[1].abnormal.any()


@pytest.mark.parametrize("finding", FINDINGS)
@pytest.mark.parametrize("seed", [1, 2])
def test_lesions_are_a_minority_of_the_tissue_yet_in_most_patches(seed, finding):
    pixels, lesions = draw(seed, **{finding: True})
    assert np.array_equal(getattr(lesions, finding), lesions.abnormal)
    assert 0.1 < lesions.abnormal.sum() / tissue(pixels).sum() < 0.33
    kept = patch_shares(tissue(pixels)) >= 0.2
    assert 10 <= kept.sum() <= 20
    assert (patch_shares(lesions.abnormal)[kept] > 0.02).mean() > 0.6


@pytest.mark.parametrize("finding", FINDINGS)
def test_the_mask_lies_where_disease_changed_the_picture_in_every_section(finding):
    pixels, lesions = draw(1, sections=2, **{finding: True})
    changed = difference(pixels, draw(1, sections=2)[0]) > 30
    halves = (np.array_split(mask, 2, axis=1) for mask in (changed, lesions.abnormal))
    for seen, lesion in zip(*halves, strict=True):
        assert seen.sum() > 1000
        assert lesion[seen].mean() > 0.85


def test_serial_sections_repeat_the_fragments_further_apart_than_those_lie():
    mask = tissue(draw(3, sections=3)[0])
    groups, count = ndimage.label(ndimage.distance_transform_edt(~mask) * 8 < 600)
    assert count == 3
    assert ndimage.label(ndimage.distance_transform_edt(~mask) * 8 < 1200)[1] == 3
    pieces = (np.bincount(ndimage.label(mask & (groups == n))[0].ravel())[1:] for n in (1, 2, 3))
    first, *others = (sorted(areas[areas > 1000]) for areas in pieces)
    assert len(first) == 3
    for areas in others:
        assert areas != first
        assert areas == pytest.approx(first, rel=0.15)


def test_cover_confines_lesions_to_one_part_of_the_section():
    least, some, whole = (
        Biopsy(1, active=True, chronic=True, sections=1, cover=cover).lesions()
        for cover in (0.05, 1 / 3, 1)
    )
    assert least.active.any()
    assert least.chronic.any()
    assert some.abnormal.sum() / whole.abnormal.sum() == pytest.approx(1 / 3, abs=0.12)
    spread = [np.argwhere(each.abnormal).var(axis=0).sum() for each in (least, some, whole)]
    assert spread[0] < spread[2] / 10
    assert spread[1] < spread[2] / 1.5


def test_mean_colour_does_not_predict_the_label():
    # Each seed appears under both labels, so that chance differences of stain cancel.
    seeds, colours = range(1, 9), []
    for seed in seeds:
        for findings in ({}, {FINDINGS[seed % 2]: True}):
            pixels, _ = draw(seed, **findings)
            colours.append(pixels[tissue(pixels)].mean(axis=0))
    colours, labels = np.array(colours), [False, True] * len(seeds)
    folds = [(np.setdiff1d(range(16), held), held) for held in np.arange(16).reshape(2, 8)]
    model = make_pipeline(StandardScaler(), LogisticRegression())
    auc = cross_val_score(model, colours, labels, cv=folds, scoring="roc_auc").mean()
    assert auc == pytest.approx(0.5, abs=0.15)
    assert abs(colours[1::2] - colours[::2]).max() < colours.std(axis=0).max() / 4


@pytest.mark.parametrize("bad", [{"seed": -1}, {"sections": 0}, {"cover": 0}, {"mpp": 0}])
def test_impossible_settings_are_refused(bad):
    with pytest.raises(IbdError, match="cannot be drawn"):
        Biopsy(**{"seed": 1} | bad)
