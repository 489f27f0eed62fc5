"""Worklist, gallery and ratings, wired to one table of keys."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtGui import QHideEvent, QShowEvent
from qtpy.QtWidgets import QLineEdit, QSplitter, QWidget

from napari_ibd.gui.canvas.camera import Camera
from napari_ibd.gui.canvas.overview import MAGNIFICATIONS
from napari_ibd.gui.controls import button, column, combo, fill, label, row
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.review.actions import Actions
from napari_ibd.gui.review.gallery import Gallery
from napari_ibd.gui.review.keys import bind
from napari_ibd.gui.review.menu import Keys, MoreMenu
from napari_ibd.gui.review.navigator import Navigator
from napari_ibd.gui.review.pointer import Pointer
from napari_ibd.gui.review.selection import Selection
from napari_ibd.gui.review.status import Status
from napari_ibd.gui.review.teaching import Teaching
from napari_ibd.gui.review.worklist import Worklist
from napari_ibd.inference.aggregation import NO, YES
from napari_ibd.review.sheet import EXCLUDED, UNSURE

CLICKS = {"Click: pick": "", "Click: yes": YES, "Click: no": NO, "Click: exclude": EXCLUDED}
HINT = "J K patch · S section · L slide · hold H to hide · Ctrl+Z"


class ReviewTab(QWidget):
    def __init__(
        self, viewer: Any, desk: Desk, camera: Camera, models: Callable[[], Sequence[Path]]
    ) -> None:
        super().__init__()
        self.desk, self.camera = desk, camera
        self.selection = selection = Selection(desk)
        self.note = QLineEdit()
        self.note.setToolTip("Kept with the next rating. Enter returns to the keys. (T)")
        self.edits = Actions(desk, selection, self.note.text)
        self.pointer = Pointer(viewer, desk, camera, selection)
        self.worklist, self.gallery = Worklist(desk, selection), Gallery(desk, selection)
        self.status, self.teaching = Status(desk, selection), Teaching(desk, camera, models)
        self.go = Navigator(desk, camera, selection, self.worklist, self.gallery)
        self.click = combo(
            "What the mouse does to the patches that it picks", lambda _: None, *CLICKS
        )
        keys = self._keys()
        bind(self, {key: desk.slot(action) for key, (_, action) in keys.items()})
        self._lay_out(keys)
        self._connect()

    def _keys(self) -> Keys:
        rate, go = self.edits.rate, self.go
        keys: dict[str, tuple[str, Callable[[], object]]] = {
            "J": ("Next patch in the gallery's order", partial(go.step_patch, 1)),
            "K": ("Back a patch", partial(go.step_patch, -1)),
            "S": ("Next section, worst first", partial(go.step_section, 1)),
            "Shift+S": ("Back a section", partial(go.step_section, -1)),
            "L": ("Next slide in the worklist", partial(go.step_slide, 1)),
            "Shift+L": ("Back a slide", partial(go.step_slide, -1)),
            "Esc": ("Choose the patch's section, then the slide", self._widen),
            "Y": ("Yes", partial(rate, YES)),
            "N": ("No", partial(rate, NO)),
            "U": ("Unsure", partial(rate, UNSURE)),
            "X": ("Exclude", partial(rate, EXCLUDED)),
            "Shift+Y": ("Yes for the patch's section", partial(rate, YES, section=True)),
            "Shift+N": ("No for the patch's section", partial(rate, NO, section=True)),
            "Shift+U": ("Unsure for the patch's section", partial(rate, UNSURE, section=True)),
            "W": ("Right call, wrong reason", self.edits.wrong_reason),
            "R": ("Restore an excluded patch", self.edits.restore),
            "Backspace": ("Clear my rating", self.edits.clear),
            "T": ("Type a note for the next rating", self.note.setFocus),
            "P": ("Go to the patch that teaching proposes", self.teaching.propose),
            "Ctrl+Z": ("Undo", self.edits.undo),
            "Ctrl+Shift+Z": ("Redo", self.edits.redo),
            "0": ("Show the whole slide", self.camera.fit_slide),
        }
        return keys | {
            str(key): (f"Magnify {times}x", partial(setattr, self.camera, "magnification", times))
            for key, times in enumerate(MAGNIFICATIONS, 1)
        }

    def _lay_out(self, keys: Keys) -> None:
        self.buttons = {
            key: button(f"{what} ({key})", f"Rate what is chosen: {what}", self.desk.slot(action))
            for key, (what, action) in keys.items()
            if key in "YNUX"
        }
        self.more = button("More", "Sections, findings, undo, history and keys", lambda: None)
        self.more.setMenu(MoreMenu(self, self.edits, self.pointer, keys))
        self.click.setMinimumWidth(128)
        split = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        split.addWidget(self.worklist)
        split.addWidget(column(self.status, self.gallery))
        split.setSizes([160, 290])
        rating = row(*self.buttons.values(), spacing=3), row(self.note, self.click, self.more)
        fill(self, split, *rating, self.teaching, label(HINT, wrap=True))

    def _connect(self) -> None:
        desk = self.desk
        self.pointer.picked = self._rate_picked
        self.note.returnPressed.connect(self.gallery.view.setFocus)
        self.edits.rated.connect(self.note.clear)
        self.selection.changed.connect(self._show_target)
        self.worklist.chosen.connect(
            lambda *place: desk.slot(partial(self.go.to_section, *place))()
        )
        self.gallery.opened.connect(lambda row: desk.slot(partial(self.go.to_card, row))())
        self.teaching.proposed.connect(self.go.to_patch)
        self._show_target()

    def showEvent(self, event: QShowEvent) -> None:
        self.pointer.active = True
        self.gallery.view.setFocus()

    def hideEvent(self, event: QHideEvent) -> None:
        self.pointer.active = False
        self.pointer.update()

    def _widen(self) -> None:
        self.pointer.ask_for_outline(None)
        self.desk.told.emit("")
        self.selection.widen()

    def _rate_picked(self) -> None:
        if value := CLICKS[self.click.currentText()]:
            self.edits.rate(value)
            self.selection.widen()

    def _show_target(self) -> None:
        self.note.setPlaceholderText(f"Note on {self.selection.describe()}")
        self.status.target.setText(f"Keys rate {self.selection.describe()}")
