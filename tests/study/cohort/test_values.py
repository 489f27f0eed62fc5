from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from tissue.drawing import disc, glass, tissue_of

from napari_ibd.study.cohort.cohort import CohortSlide, SectionLabel
from napari_ibd.study.cohort.values import values
from napari_ibd.study.ratings import Rating
from napari_ibd.tissue.grid import Tiling, lay_patches

SLIDE = CohortSlide("a", Path("a"), "a", 0.5)
FOUND = tissue_of(disc(disc(glass(), 96, 96, 1), 288, 288, 1))
ONE, TWO, SWAPPED = (
    replace(FOUND, section_of=np.array(numbers)) for numbers in ([0, 1, 1], [0, 1, 2], [0, 2, 1])
)
NAN = pytest.approx(np.nan, nan_ok=True)


def rating(where, value, rater="A", finding="active", blind=False):
    """Of the slide (None), a section of TWO, or a square patch (x, y, size)."""
    scope, shape = "slide", shapely.box(0, 0, 6400, 6400)
    if isinstance(where, int):
        scope, shape = "section", TWO.outline(where)
    elif where:
        x, y, size = where
        scope, shape = "patch", shapely.box(x, y, x + size, y + size)
    answer = {"finding": finding, "value": value, "rater": rater, "blind": blind}
    return Rating(slide="a", scope=scope, polygon=shape.wkt, **answer)


def label(number, value, finding="active"):
    return SectionLabel(finding, number, value, TWO.outline(number))


def frame(tissue=TWO, **said):
    patches = lay_patches(tissue, Tiling(size=1024))
    return values(replace(SLIDE, **said), "active", tissue, patches).join(patches.table)


def sections(column, tissue=TWO, **said):
    """The one value that each section's patches share."""
    groups = frame(tissue, **said).query("section > 0").groupby("section")[column]
    return [value for [value] in groups.unique()]


def rated_patches(*ratings):
    rows = frame(ratings=ratings).query("source == 'patch rating'")
    return {(row.x, row.y): row.train for row in rows.itertuples()}


def test_a_positive_slide_trains_its_sections_but_is_not_their_truth():
    said = {"labels": {"active": True}}
    assert sections("train", **said) == sections("slide_truth", **said) == [1, 1]
    assert sections("source", **said) == ["slide label"] * 2
    assert sections("section_truth", **said) == [NAN, NAN]
    assert sections("section_truth", ONE, **said) == [1]
    assert frame(**said).query("section == 0")["train"].isna().all()


@pytest.mark.parametrize("finding", ["active", "abnormal"])
def test_a_negative_slide_makes_its_sections_negative(finding):
    for column in ("train", "section_truth", "slide_truth"):
        assert sections(column, labels={finding: False}) == [0, 0]


def test_abnormal_does_not_mean_active():
    assert sections("train", labels={"abnormal": True}) == [NAN, NAN]
    assert sections("source", labels={"abnormal": True}) == ["", ""]


def test_sections_decide_an_unlabelled_slide():
    assert sections("slide_truth", section_labels=[label(2, True)]) == [1, 1]
    assert sections("slide_truth", section_labels=[label(2, False)]) == [NAN, NAN]
    assert sections("slide_truth", section_labels=[label(1, False), label(2, False)]) == [0, 0]


def test_a_rating_comes_before_the_sections_label_and_that_before_the_slides():
    said = {"labels": {"active": True}, "section_labels": [label(1, False)]}
    assert sections("train", **said) == [0, 1]
    assert sections("source", **said) == ["section label", "slide label"]
    said["ratings"] = [rating(1, "yes"), rating(2, "no", finding="abnormal")]
    assert sections("train", **said) == [1, 0]
    assert sections("source", **said) == ["section rating"] * 2


def test_a_slide_rating_overrules_a_sections_label_only_where_they_clash():
    labels = [label(1, False), label(2, True)]
    assert sections("train", section_labels=labels, ratings=[rating(None, "yes")]) == [0, 1]
    assert sections("train", section_labels=labels, ratings=[rating(None, "no")]) == [0, 0]


def test_only_blind_ratings_change_the_truth():
    ratings = [rating(1, "yes"), rating(2, "yes", blind=True)]
    assert sections("section_truth", labels={"active": False}, ratings=ratings) == [0, 1]


def test_doubt_trains_nothing_until_a_consensus_and_leaves_the_label_as_truth():
    ratings = [rating(1, "yes", blind=True), rating(1, "no", "B", blind=True), rating(2, "unsure")]
    said = {"labels": {"active": False}, "ratings": ratings}
    assert sections("train", **said) == [NAN, NAN]
    assert sections("section_truth", **said) == [0, 0]
    ratings.append(rating(1, "yes", "consensus"))
    assert sections("train", **said) == [1, NAN]


def test_labels_follow_their_outlines_when_sections_are_renumbered_or_merged():
    labels = [label(1, True), label(2, False)]
    assert sections("train", SWAPPED, section_labels=labels) == [0, 1]
    assert sections("train", ONE, section_labels=labels) == [1]
    assert sections("train", ONE, section_labels=labels[1:]) == [NAN]
    assert sections("train", section_labels=[SectionLabel("active", 2, True)]) == [NAN, 1]


def test_patch_ratings_carry_over_from_another_grid():
    assert rated_patches(rating((1024, 1024, 1024), "no")) == {(1024, 1024): 0}
    assert rated_patches(rating((950, 1100, 256), "yes")) == {(1024, 1024): 1}
    assert rated_patches(rating((0, 1024, 1800), "yes")).keys() >= {(0, 1024), (1024, 1024)}
    quarters = [rating((x, y, 512), "no") for x in (1024, 1536) for y in (1024, 1536)]
    assert rated_patches(*quarters[:3]) == {}
    assert rated_patches(*quarters) == {(1024, 1024): 0}


def test_a_no_need_not_cover_a_patchs_glass():
    assert rated_patches(rating((300, 1024, 1024), "no")) == {(0, 1024): 0}


def test_a_raters_newer_answer_wins():
    small, large = rating((1100, 1100, 256), "yes"), rating((1024, 1024, 1024), "no")
    assert rated_patches(small, large) == {(1024, 1024): 0}
    assert rated_patches(large, small) == {(1024, 1024): 1}


def test_a_ready_cut_image_is_a_section_of_one_patch():
    image = replace(SLIDE, kind="patch", labels={"active": True})
    assert values(image, "Active", None, None).to_dict("records") == [
        {"train": 1, "section_truth": 1, "slide_truth": 1, "source": "section label"}
    ]
