"""Asking once who is rating."""

from qtpy.QtWidgets import QAbstractButton, QLineEdit, QWidget

from napari_ibd.gui.controls import fill, label, row
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.preferences import preferences


class RaterName(QWidget):
    """It stays until it has an answer, and returns when `shown_on` is clicked."""

    def __init__(self, desk: Desk, shown_on: QAbstractButton) -> None:
        super().__init__()
        self.desk, self.shown_on = desk, shown_on
        self.name = QLineEdit(desk.rater, placeholderText="Type it, then Enter", maxLength=60)
        self.name.setToolTip("Your ratings and edits carry this name")
        self.name.editingFinished.connect(self._keep)
        fill(self, row(label("Your name", bold=True), self.name))
        shown_on.clicked.connect(self._ask)
        desk.study_changed.connect(self._show)
        self.hide()

    def _ask(self) -> None:
        self.show()
        self.name.setFocus()

    def _keep(self) -> None:
        self.desk.rater = " ".join(self.name.text().split())
        preferences().setValue("rater", self.desk.rater)
        self.name.clearFocus()
        self._show()

    def _show(self) -> None:
        self.setVisible(not self.desk.rater)
        self.shown_on.setText(self.desk.rater.replace("&", "&&"))
