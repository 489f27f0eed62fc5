"""Taking all that could tell a rater anything out of the window, and bringing it back."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from qtpy.QtWidgets import QAbstractSpinBox, QDialog, QLineEdit, QPlainTextEdit, QWidget

from napari_ibd.core.errors import IbdError
from napari_ibd.gui.opening import open_paths
from napari_ibd.study.study import Study

if TYPE_CHECKING:
    from napari_ibd.gui.dock import Dock

TITLE = "Blind round"


class Curtain:
    """The study is closed, not hidden, so whatever follows the desk has nothing left to show."""

    def __init__(self, dock: Dock) -> None:
        self.dock, self.desk, self.viewer = dock, dock.desk, dock.viewer
        self.drawn = False
        self._undo = ExitStack()

    def draw(self, behind: Study | None) -> None:
        """`behind` is the study to open when it is lifted."""
        dock, desk = self.dock, self.desk
        if desk.jobs.busy():
            raise IbdError("Work is still running. Wait for it, or cancel it, before a round.")
        self.drawn = True
        self._turn_to_rate()
        self._undo.callback(self._turn_to_rate)
        if behind:
            self._undo.callback(open_paths, desk, [behind.folder])
        self._undo.callback(self._give_name_back, desk.rater)
        desk.use(None)
        self._clear_viewer()
        self._silence_status()
        self._clear_texts()
        dock.footer.dismiss()
        for dialog in dock.findChildren(QDialog):
            dialog.close()
            dialog.deleteLater()
        dock.rater.hide()
        dock.top.hide()
        self._undo.callback(dock.top.show)

    def lift(self) -> None:
        self.drawn = False
        self.desk.use(None)
        self.dock.footer.dismiss()
        self._undo.close()

    def _give_name_back(self, name: str) -> None:
        """Or whoever lent their seat would go on reviewing under the rater's name."""
        if name:
            self.dock.rate.named.emit(name)

    def _turn_to_rate(self) -> None:
        self.dock.tabs.setCurrentIndex(self.dock.pages.indexOf(self.dock.rate))

    def _clear_viewer(self) -> None:
        """Hidden layers hold calls too, and a layer keeps the path that it was opened from."""
        viewer = self.viewer
        for layer in list(viewer.layers)[::-1]:
            viewer.layers.remove(layer)
            if not self.dock.layers.owns(layer):
                self._undo.callback(viewer.layers.append, layer)
        self._undo.callback(setattr, viewer, "title", viewer.title)
        viewer.title = TITLE

    def _silence_status(self) -> None:
        """napari names the layer under the pointer in a thread, whose report can come late."""
        viewer = self.viewer

        def reset(*_: object) -> None:
            viewer.status, viewer.tooltip.text = "", ""

        for event in (viewer.events.status, viewer.tooltip.events.text):
            event.connect(reset, position="last")
            self._undo.callback(event.disconnect, reset)
        reset()

    def _clear_texts(self) -> None:
        """What was typed or reported in the other tabs outlives a study."""
        for line in self._outside(QLineEdit):
            if not isinstance(line.parent(), QAbstractSpinBox):
                self._blank(line.text(), line.setText)
        for page in self._outside(QPlainTextEdit):
            self._blank(page.toPlainText(), page.setPlainText)

    def _outside(self, kind: type[QWidget]) -> list[Any]:
        found = self.dock.pages.findChildren(kind)
        return [widget for widget in found if not self.dock.rate.cover.isAncestorOf(widget)]

    def _blank(self, text: str, write: Callable[[str], object]) -> None:
        if text:
            write("")
            self._undo.callback(write, text)
