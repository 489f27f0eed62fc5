import pytest
from review.raters import add_slides, answer, words
from sklearn.metrics import cohen_kappa_score
from slidemaking import SPOT, spotter

import napari_ibd as ibd
from napari_ibd.review.rounds.draw import new_round


@pytest.fixture
def study(study):
    add_slides(study, 3)
    return study


def rated(study, **options):
    drawn = new_round(study, findings=["active"], **options)
    answer(study, drawn, "A", active=words("ynnnyn"), repeats={"active": words("ynnnnn")})
    answer(study, drawn, "B", active=words("yynu-n"))
    return drawn


def by_raters(entries):
    return {entry.raters: entry for entry in entries}


def test_a_round_gives_kappa_with_its_sampling_and_what_was_left_out(study):
    drawn = rated(study)
    [entry] = ibd.agreement(study.folder)
    assert (entry.finding, entry.raters, entry.n) == ("active", ("A", "B"), 4)
    assert (entry.kappa, entry.raw, entry.unsure, entry.missing) == (0.5, 0.75, 1, 1)
    assert (entry.values, entry.confusion) == (["no", "yes"], [[2, 1], [0, 1]])
    assert drawn.sampling.rstrip(".") in entry.sampling


def test_patients_are_resampled_and_else_slides(study):
    rated(study)
    assert ibd.agreement(study)[0].interval == "resampling 3 patients"
    study.describe(["0.tiff", "1.tiff"], patient="p")
    assert ibd.agreement(study)[0].interval == "resampling 2 patients"


def test_repeats_set_a_rater_against_themself_and_not_against_others(study):
    rated(study, repeats=6)
    found = by_raters(ibd.agreement(study))
    assert (found["A", "A"].confusion, found["B", "B"].kappa) == ([[4, 0], [1, 1]], 1)
    assert found["A", "B"].kappa == 0.5


def test_only_blind_ratings_count_unless_all_are_asked_for(study):
    for rater in "AB":
        for section in (1, 2):
            study.rate("0.tiff", section=section, finding="active", value=section == 1, rater=rater)
    with pytest.raises(ibd.IbdError, match="--all"):
        ibd.agreement(study)
    [entry] = ibd.agreement(study, blind_only=False)
    assert (entry.n, entry.kappa, "not blind" in entry.sampling) == (2, 1, True)


def test_one_round_can_be_measured_alone(study):
    rated(study)
    later = new_round(study, "later", findings=["active"])
    for rater in "AB":
        answer(study, later, rater, active=words("ynnnyn"))
    assert [entry.kappa for entry in ibd.agreement(study, round="round-1")] == [0.5]
    assert [entry.kappa for entry in ibd.agreement(study, round="later")] == [1]
    with pytest.raises(ibd.IbdError, match="round-1, later"):
        ibd.agreement(study, round="other")


def test_totals_of_a_graded_form_are_derived_and_weighted_on_its_scale(study):
    drawn = new_round(study, form="nancy")
    calm = {"ulceration": words("ynnnnn"), "chronic": [0] * 6}
    answer(study, drawn, "A", acute=[None, 0, 0, 2, 3, "unsure"], **calm)
    answer(study, drawn, "B", acute=[3, 0, 2, 2, 0, 0], **calm)
    [grade] = [e for e in ibd.agreement(study, "linear") if e.finding == "nancy_grade"]
    expected = cohen_kappa_score(
        [4, 0, 0, 3, 3], [4, 0, 3, 3, 0], labels=range(5), weights="linear"
    )
    assert (grade.n, grade.unsure, grade.kappa) == (5, 1, pytest.approx(expected))
    assert "nancy_grade" not in set(study.ratings()["finding"])


def test_labels_are_one_more_rater_where_they_prove_something(study, tmp_path):
    rated(study)
    with pytest.raises(ibd.IbdError, match="has a label"):
        ibd.agreement(study, against="labels")
    rows = ["0.tiff,a,1,,yes", "0.tiff,a,2,,yes", "1.tiff,b,,no,", "2.tiff,c,,yes,yes"]
    table = tmp_path / "cohort.csv"
    table.write_text("\n".join(["slide,patient,section,abnormal,active", *rows]))
    ibd.keep_cohort(table, study)
    entry = by_raters(ibd.agreement(study, against="labels"))["A", "labels"]
    assert (entry.confusion, entry.missing) == ([[2, 1], [0, 1]], 2)


def test_the_model_is_one_more_rater(study):
    rated(study)
    for entry in study.slides()[:2]:
        ibd.predict(entry.open(), [spotter()], study=study, cam=False)
    study.set_rule("active", ibd.Rule(kind="top-k", k=1))
    found = by_raters(ibd.agreement(study, against="model", fleiss=True))
    assert (found["A", "model"].confusion, found["A", "model"].missing) == ([[3, 0], [0, 1]], 2)
    assert found["A", "B", "model"].n == 3


def test_the_model_answers_only_for_patches_of_its_own_grid(study):
    ibd.predict(study.slides()[0].open(), [spotter()], study=study, cam=False)
    for patch, value in [(SPOT, True), ((256, 256, 128), False), ((128, 128, 300), True)]:
        study.rate("0.tiff", patch=patch, finding="active", value=value, rater="A")
    [entry] = ibd.agreement(study, against="model", blind_only=False)
    assert (entry.confusion, entry.missing) == ([[1, 0], [0, 1]], 1)
