import random

import pytest
import shapely
from slidemaking import SPOT, spotter

import napari_ibd as ibd
from napari_ibd.review.corrections import Corrections, findings_of
from napari_ibd.review.history import History
from napari_ibd.review.sheet import Sheet

PLAIN = (128, 128, 128)
FOOT = shapely.box(0, 640, 900, 1000)
"""The narrow end of section 1: four patches."""


@pytest.fixture
def ada(slide, study):
    ibd.predict(slide, [spotter()], study=study)
    return Corrections(study, "Ada")


def reviewed(study, finding="active"):
    return Sheet(study.result("biopsy.tiff"), study.ratings_of()).sections(finding)


def patch(study, box):
    return [study.target("biopsy.tiff", patch=box)]


def test_a_rating_changes_the_reviewed_result_and_never_the_call(ada, study):
    assert [section.call for section in reviewed(study)] == ["", ""]
    ada.rate(patch(study, SPOT), "active", "no")
    first, second = reviewed(study)
    assert (first.model.above, first.positive, first.call, second.call) == (1, 0, "no", "")
    ada.rate(patch(study, PLAIN), "active", "yes")
    first, _ = reviewed(study)
    assert (first.model.call, first.positive, first.call) == ("no", 1, "yes")
    ada.rate([study.target("biopsy.tiff", section=1)], "active", "unsure")
    assert reviewed(study)[0].call == "unsure"


def test_an_excluded_patch_leaves_the_figures(ada, study):
    ada.exclude(patch(study, SPOT))
    assert (reviewed(study)[0].positive, reviewed(study)[0].patches) == (0, 23)
    ada.clear(patch(study, SPOT), "active")
    assert reviewed(study)[0].patches == 24


def test_with_no_model_a_few_negative_patches_make_no_negative_section(ada, study):
    ada.rate(patch(study, PLAIN), ada.add_finding(" Giant  Cells "), "no")
    assert "giant cells" in findings_of(study)
    assert reviewed(study, "giant cells")[0].call == ""


@pytest.mark.parametrize(("value", "calls"), [("no", ["no", "no"]), ("yes", ["", ""])])
def test_only_a_negative_slide_settles_its_sections(ada, study, value, calls):
    ada.rate([study.target("biopsy.tiff")], "active", value)
    assert [section.call for section in reviewed(study)] == calls


def test_a_restored_patch_is_scored_alone(slide, study):
    model = spotter().retiled(size=256, tissue_rule={"limit": 0.3})
    before = ibd.predict(slide, [model], study=study).patches
    Corrections(study, "Ada").restore(patch(study, (0, 0, 256)))
    totals = set()
    ibd.predict(slide, [model], study=study, progress=lambda step: totals.add(step.total))
    after = study.result(slide).patches
    assert (before["excluded"][0], after["excluded"][0], totals) == ("little tissue", "", {1})
    assert after["p_active"].count() == before["p_active"].count() + 1


def test_sections_split_merge_and_redraw_without_a_network(ada, study, slide):
    def counts():
        return study.result(slide).sections["patches"].tolist()

    ada.draw_section(slide.fingerprint, FOOT)
    assert counts() == [20, 24, 4]
    ada.merge_sections(slide.fingerprint, [2, 3])
    assert counts() == [20, 28]
    ada.draw_section(slide.fingerprint, shapely.box(0, 0, 900, 256), instead=1)
    assert counts() == [5, 28]
    assert ibd.predict(slide, [spotter()], study=study).sections["patches"].tolist() == [5, 28]
    ada.reset_sections(slide.fingerprint)
    assert counts() == [24, 24]
    with pytest.raises(ibd.IbdError, match="no tissue"):
        ada.draw_section(slide.fingerprint, shapely.box(900, 0, 1200, 900))


def test_a_sections_rating_follows_its_tissue_and_gives_way_to_a_new_one(ada, study, slide):
    ada.rate([study.target(slide, section=2)], "active", "yes")
    ada.draw_section(slide.fingerprint, shapely.box(1300, 640, 2000, 1000))
    assert [section.rating for section in reviewed(study)] == ["", "yes", ""]
    ada.rate([study.target(slide, section=2)], "active", "no")
    assert study.ratings()["value"].tolist() == ["no"]


def test_undo_and_redo_retrace_any_sequence_of_edits_even_after_reopening(ada, study, slide):
    edits = [
        lambda: ada.rate(patch(study, SPOT), "active", chance.choice(["yes", "no"])),
        lambda: ada.exclude(patch(study, PLAIN)),
        lambda: ada.draw_section(slide.fingerprint, FOOT),
        lambda: ada.reset_sections(slide.fingerprint),
        lambda: ada.add_finding(f"f{chance.random()}"),
        lambda: study.describe(slide, "Ada", patient=str(chance.random())),
        lambda: study.set_rule("active", ibd.Rule(threshold=chance.random()), "Ada"),
    ]

    def state():
        kinds = ("rating", "sections", "finding", "detail", "rule")
        return {(c.kind, c.key): c.value for k in kinds for c in study.journal.in_force(k)}

    chance, history, states, place = random.Random(1), History(study.journal, "Ada"), [state()], 0
    for step in chance.choices(["edit", "undo", "redo", "reopen"], [5, 5, 3, 1], k=120):
        if step == "edit":
            chance.choice(edits)()
            states, place = [*states[: place + 1], state()], place + 1
        elif step == "reopen":
            history = History(ibd.open_study(study.folder).journal, "Ada")
        else:
            wanted = place + (1 if step == "redo" else -1)
            possible = wanted in range(len(states))
            assert bool(getattr(history, step)()) == possible
            place = wanted if possible else place
        assert state() == states[place]


def test_undo_leaves_other_peoples_work_alone(ada, study, slide):
    study.describe(slide, "Ada", patient="1")
    study.describe(slide, "Ben", patient="2")
    Corrections(study, "Ben").rate(patch(study, SPOT), "active", "yes")
    History(study.journal, "Ada").undo()
    assert (study.details(slide), len(study.ratings())) == ({"patient": "2"}, 1)
    assert [edit.author for edit in study.journal.edits()] == ["Ada", "Ben", "Ben", "Ada"]


@pytest.mark.parametrize("section", [None, 1])
def test_only_a_yes_to_artifact_excludes_a_section_or_slide(ada, study, section):
    ada.rate([target := study.target("biopsy.tiff", section)], "active", "no")
    ada.exclude([target])
    assert reviewed(study)[0].call == "excluded"
    Corrections(study, "Ben").rate([target], "artifact", "no")
    assert reviewed(study)[0].call == "no"
