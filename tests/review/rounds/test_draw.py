from collections import Counter

import pytest
from PIL import Image
from review.raters import add_slides

import napari_ibd as ibd
from napari_ibd.review.rounds.round import order_for


def regions(drawn):
    return {(showing.slide, showing.polygon) for showing in drawn.showings}


@pytest.fixture
def labelled(study, tmp_path):
    """Six slides. The first two are abnormal, and only the first is of the ileum."""
    add_slides(study, 6)
    rows = [f"{n}.tiff,P{n},{'rectum' if n else 'ileum'},{int(n < 2)}" for n in range(6)]
    (tmp_path / "cohort.csv").write_text("\n".join(["slide,patient,site,abnormal", *rows]))
    ibd.keep_cohort(tmp_path / "cohort.csv", study)
    return study


def test_a_seed_repeats_the_sample_but_not_its_codes(labelled):
    first, again, other = (ibd.new_round(labelled, count=4, seed=seed) for seed in (1, 1, 2))
    assert regions(first) == regions(again) != regions(other)
    assert first.by_code.keys().isdisjoint(again.by_code)
    assert first.sampling == "A sample of 4 of 12 sections, seed 1."


def test_a_round_can_take_only_abnormal_slides(labelled):
    drawn = ibd.new_round(labelled, abnormal=True)
    abnormal = {entry.fingerprint for entry in labelled.slides()[:2]}
    assert Counter(showing.slide for showing in drawn.showings) == dict.fromkeys(abnormal, 2)


def test_a_sample_is_balanced(labelled):
    by_site = ibd.new_round(labelled, count=4, balance="site")
    assert Counter(showing.site for showing in by_site.showings) == {"ileum": 2, "rectum": 2}
    by_patient = ibd.new_round(labelled, count=6, balance="patient")
    assert len({showing.slide for showing in by_patient.showings}) == 6
    assert "(4 yes, 4 no)" in ibd.new_round(labelled, count=8, balance="abnormal").sampling


def test_each_rater_has_an_order_in_which_repeats_come_late(labelled):
    drawn = ibd.new_round(labelled, repeats=3)
    ann, ben = (order_for(rater, drawn.id, drawn.showings) for rater in ("Ann", "Ben"))
    assert ann == order_for("ann", drawn.id, drawn.showings) != ben
    for order in (ann, ben):
        shown = [(showing.slide, showing.polygon) for showing in order]
        gaps = [at - shown.index(shown[at]) for at, own in enumerate(order) if own.repeat]
        assert (len(gaps), min(gaps) > 2) == (3, True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"balance": "site"}, "Only a sample"),
        ({"count": 2, "balance": "chronic"}, "chronic"),
        ({"repeats": 9}, "Only 4 sections"),
        ({"name": "round-1"}, "already has a round"),
        ({"scope": "crypt"}, "scope"),
    ],
)
def test_a_round_that_cannot_be_drawn_says_why(study, drawn, options, cause):
    with pytest.raises(ibd.IbdError, match=cause):
        ibd.new_round(study, **options)


def test_a_slide_that_cannot_be_analysed_is_left_out_and_counted(study, drawn, tmp_path):
    Image.new("L", (900, 900), 128).save(tmp_path / "grey.png")
    study.add(tmp_path / "grey.png", mpp=4)
    again = ibd.new_round(study)
    assert again.sampling == "All 4 sections, without 1 slide that cannot be analysed."
