"""A small dialog of labelled fields, which leaves the window at work meanwhile."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QFormLayout, QVBoxLayout, QWidget

from napari_ibd.gui.controls import button, label, row

WIDTH = 460


class Asking(QDialog):
    def __init__(self, parent: QWidget, title: str, verb: str, then: Callable[[], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(WIDTH)
        self.form = QFormLayout()
        go = button(verb, title, self.accept)
        layout = QVBoxLayout(self)
        layout.addLayout(self.form)
        layout.addWidget(row(None, button("Cancel", "Change nothing", self.reject), go))
        go.setDefault(True)
        self.accepted.connect(then)

    def ask[W: QWidget](self, name: str, tip: str, field: W) -> W:
        field.setToolTip(tip)
        self.form.addRow(label(name), field)
        return field

    def say(self, text: str) -> None:
        self.form.addRow(label(text, wrap=True))
