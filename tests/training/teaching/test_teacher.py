import numpy as np
import pytest
from training.teaching.patches import EVERYWHERE, LESION, NORMAL, rate, rate_slide

import napari_ibd as ibd
from napari_ibd.inference.engine import Engine
from napari_ibd.slides.writer import write_slide
from napari_ibd.training.teaching.teacher import Teacher


def fitted(study, finding="active"):
    teacher = Teacher(study, finding)
    teacher.refit()
    return teacher


def logit(teacher, slide, number):
    return teacher.scores(slide).by_patch("logits", "active")[number]


def explained(scores):
    return set(scores.numbers[~np.isnan(scores.arrays["cam-0"]).any((1, 2, 3))])


def refuse(*_):
    pytest.fail("the work was done before")


def test_scores_follow_each_click_and_its_undoing(study, rated):
    teacher = fitted(study)
    teacher.embed(rated)
    before = logit(teacher, rated, 8)
    rate(study, rated, 8, True)
    teacher.refit(rated.fingerprint)
    assert teacher.counts == (2, 3)
    assert logit(teacher, rated, 8) > before
    study.journal.append([study.ratings_of()[-1].change(withdrawn=True)], "A", "Undo")
    teacher.refit(rated.fingerprint)
    assert logit(teacher, rated, 8) == before


def test_what_is_shown_is_what_the_saved_model_gives(study, rated, add):
    teacher, other = fitted(study), add(3)
    scores = teacher.scores(other)
    teacher.explain(other, scores, EVERYWHERE)
    [saved] = ibd.predict(other, [teacher.model()]).scores
    assert scores.arrays.keys() == saved.arrays.keys() - {"distance", "tint"}
    for name, shown in scores.arrays.items():
        np.testing.assert_allclose(shown, saved.arrays[name], atol=1e-4)


def test_embeddings_serve_every_finding_and_are_no_result(study, rated, monkeypatch):
    fitted(study)
    assert study.result(rated) is None
    monkeypatch.setattr(Engine, "score", refuse)
    rate_slide(study, rated, "granuloma")
    assert fitted(ibd.open_study(study.folder), "granuloma").counts == (1, 3)


def test_slides_rated_for_other_findings_are_left_alone(study, rated, monkeypatch):
    monkeypatch.setattr(Engine, "score", refuse)
    assert not fitted(study, "granuloma").ready


def test_a_restored_patch_is_embedded_too(study, rated):
    teacher = fitted(study)
    before = set(teacher.scores(rated).numbers)
    rate(study, rated, 0, False, "artifact")
    teacher.embed(rated)
    assert set(teacher.scores(rated).numbers) - before == {0}
    assert np.isfinite(logit(teacher, rated, 0))


def test_artifacts_and_disputed_patches_teach_nothing(study, rated, add):
    teacher = fitted(study)
    teacher.embed(rated)
    rate(study, rated, NORMAL[0], True, "artifact")
    rate(study, rated, NORMAL[1], True, rater="B")
    excluded = rate_slide(study, add(3))
    study.rate(excluded, section=1, finding="artifact", value=True, rater="A")
    teacher.refit()
    assert teacher.counts == fitted(study).counts == (1, 1)


def test_ratings_from_another_grid_count(study, add):
    slide = add(1)
    study.rate(slide, patch=(150, 150, 16), finding="active", value=True, rater="A")
    study.rate(slide, patch=(128, 192, 128), finding="abnormal", value=False, rater="A")
    assert fitted(study).counts == (1, 4)


def test_grad_cam_fills_the_box_and_then_needs_no_pixels(study, rated, monkeypatch):
    teacher = fitted(study)
    scores = teacher.scores(rated)
    teacher.explain(rated, scores, (130, 130, 200, 192))
    assert explained(scores) == {14, 15}
    rate(study, rated, 8, False)
    teacher.refit(rated.fingerprint)
    monkeypatch.setattr(rated, "read", refuse)
    again = teacher.scores(rated)
    teacher.explain(rated, again, (130, 130, 200, 192))
    assert explained(again) == {14, 15}
    assert np.nanmax(np.abs(again.arrays["cam-0"] - scores.arrays["cam-0"])) > 0


def test_grad_cam_starts_at_the_centre_and_can_be_stopped(study, rated, monkeypatch):
    def stop(step):
        raise InterruptedError

    monkeypatch.setattr("napari_ibd.training.teaching.maps.CPU_BATCH_PIXELS", 1)
    teacher = fitted(study)
    scores = teacher.scores(rated)
    with pytest.raises(InterruptedError):
        teacher.explain(rated, scores, (0, 0, 320, 320), stop)
    assert explained(scores) == {LESION}


def test_each_kept_patch_is_proposed_once(study, add):
    slide, teacher, asked = add(1), Teacher(study, "active"), []
    while (number := teacher.propose(slide)) is not None and len(asked) < 40:
        asked.append(number)
        rate(study, slide, number, "unsure" if len(asked) == 1 else number == LESION)
        teacher.refit(slide.fingerprint)
    assert sorted(asked) == teacher.scores(slide).numbers.tolist()


def test_a_blank_slide_has_no_scores_and_no_proposal(study, rated, tmp_path):
    write_slide(tmp_path / "blank.tiff", np.full((384, 384, 3), 245, "u1"), 8)
    teacher, blank = fitted(study), study.add(tmp_path / "blank.tiff")
    scores = teacher.scores(blank)
    teacher.explain(blank, scores, EVERYWHERE)
    assert (len(scores.numbers), teacher.propose(blank)) == (0, None)


def test_quality_is_given_only_with_enough_slides(study, rated, add):
    assert "too few" in fitted(study).quality()
    for number in (3, 5):
        rate_slide(study, add(number))
    sentence = fitted(study).quality()
    assert sentence.startswith("On 3 slides that it did not learn from")
    assert sentence.endswith("9 of 9 no ratings (AUC 1.00).")
    assert "too few" in Teacher(study, "active").quality()
