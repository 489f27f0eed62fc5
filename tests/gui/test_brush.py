import numpy as np
from gui.driving import SHIFT
from qtpy.QtCore import Qt
from slidemaking import spotter

import napari_ibd as ibd


def take_brush(window, paint, width_um):
    brush = window.dock.analyse.brush
    if not brush.isVisible():
        window.press("▸ Artifact filter")
    brush.width_um.setValue(width_um)
    window.choose(brush.choice, paint.capitalize())


def colour_at(window, x, y):
    place = window.on_canvas(x, y)
    return window.screenshot()[place.y(), place.x()]


def test_strokes_show_by_kind_flag_their_section_and_are_kept(window, biopsy_file):
    window.drop(biopsy_file)
    take_brush(window, "fold", 2400)
    centre = window.dock.camera.centre
    window.drag((200, 380), (450, 380), (700, 380))
    assert window.dock.camera.centre == centre
    assert "Section 1 lost most of its tissue" in window.dock.analyse.summary.text()
    assert "mostly lost" in window.viewer.layers["Calls"].text.values[0]
    [line] = window.dock.review.worklist.tree.findItems("⚠", Qt.MatchFlag.MatchStartsWith)
    assert [line.child(n).text(0) for n in (0, 1)] == ["⚠ Section 1", "Section 2"]
    take_brush(window, "blur", 600)
    window.drag((1700, 300))
    assert [np.argmax(colour_at(window, x, 330)) for x in (300, 1700)] == [1, 2]
    stored = ibd.open_study(window.desk.study.folder).result(biopsy_file).sections
    assert [why.split()[0] for why in stored["lost_to"]] == ["fold", "blur"]
    window.keys("Ctrl+Z")
    assert window.desk.result.sections["lost_to"][1] == ""
    window.press("Clear")
    assert not window.desk.result.sections["lost_mm2"].any()
    assert not window.complaints


def test_painted_tissue_is_scored_and_only_a_brush_in_view_paints(window, biopsy_file, tmp_path):
    spotter().save(tmp_path / "spotter")
    window.drop(biopsy_file, tmp_path / "spotter")
    take_brush(window, "tissue", 500)
    assert window.desk.result.patches["p_active"].count() == 48
    window.drag((1088, 448))
    assert window.desk.result.patches["p_active"].count() == 49
    window.drag((1088, 700), (1100, 800), held=SHIFT)
    window.tab("Review")
    window.drag((1088, 700), (1100, 800))
    assert len(window.desk.study.edits(window.desk.slide.fingerprint).strokes) == 1
