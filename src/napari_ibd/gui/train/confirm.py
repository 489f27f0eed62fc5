"""Seeing that a table's section numbers mean the sections as they are numbered here."""

from collections.abc import Sequence
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import QDialog, QLabel, QVBoxLayout, QWidget

from napari_ibd.gui.controls import button, label, row

PICTURE = (960, 560)


class Confirmation(QDialog):
    """Accepted once every picture has been."""

    def __init__(self, parent: QWidget, pictures: Sequence[Path]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Do the labels belong to these sections?")
        self.pictures, self.place = pictures, 0
        self.picture, self.count = QLabel(alignment=Qt.AlignmentFlag.AlignCenter), label()
        self.picture.setMinimumSize(*PICTURE)
        self.right = button("They do", "Bind this slide's labels to these outlines", self._next)
        wrong = button("They do not", "Keep nothing, so that the table can be mended", self.reject)
        layout = QVBoxLayout(self)
        layout.addWidget(self.picture)
        layout.addWidget(row(self.count, None, wrong, self.right))
        self.right.setDefault(True)
        self._show()

    def _next(self) -> None:
        self.place += 1
        if self.place == len(self.pictures):
            self.accept()
        else:
            self._show()

    def _show(self) -> None:
        smooth = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        self.picture.setPixmap(QPixmap(str(self.pictures[self.place])).scaled(*PICTURE, *smooth))
        self.count.setText(f"Slide {self.place + 1} of {len(self.pictures)}")
