import pytest
from review.raters import add_slides, answer, words

from napari_ibd.review.rounds.draw import new_round


@pytest.fixture
def panel(window, study):
    add_slides(study, 3)
    drawn = new_round(study, findings=["active"])
    answer(study, drawn, "A", active=words("ynnnyy"))
    answer(study, drawn, "B", active=words("yynnyn"))
    window.drop(study.folder)
    window.type(window.dock.rater.name, "Ana")
    window.tab("Rate")
    return window.dock.rate.agreement


def consensus(study):
    table = study.ratings().query("rater == 'consensus'")
    return table[["slide", "section", "value"]].to_numpy().tolist()


def test_disagreements_are_settled_with_the_tissue_in_view(window, panel, study):
    kappa = panel.kappas.details.toPlainText()
    assert "kappa 0.333" in kappa
    assert "Sampling: All 6 sections" in kappa
    window.press("Settle them")
    left, _, right, _ = window.dock.camera.view
    assert 768 < left < 1408 < 2048 < right
    assert panel.settling.answers.text() == "A: No;  B: Yes"
    window.press("Yes")
    assert window.desk.slide.path.name == "2.tiff"
    window.press("No")
    assert consensus(study) == [["0.tiff", 2, "yes"], ["2.tiff", 2, "no"]]
    assert panel.settling.progress.text() == "2 of 2, 0 open"
    window.press("Undo")
    assert consensus(study) == [["0.tiff", 2, "yes"]]
    assert panel.settling.progress.text() == "2 of 2, 1 open"
    assert (panel.kappas.details.toPlainText(), window.complaints) == (kappa, [])


def test_a_missing_slide_cannot_be_settled_but_can_be_passed(window, panel, study):
    window.press("Settle them")
    study.slides()[2].path.unlink()
    window.press("Next")
    assert "has moved" in window.complaints[0]
    assert not panel.settling.choices.isEnabled()
    window.press("Next")
    assert panel.settling.choices.isEnabled()


def test_out_of_sight_the_panel_holds_no_answer(window, panel):
    window.press("Settle them")
    window.tab("Analyse")
    settling = panel.settling
    assert (settling.question.text(), settling.answers.text()) == ("", "")
    assert panel.kappas.table.topLevelItemCount() == 0
