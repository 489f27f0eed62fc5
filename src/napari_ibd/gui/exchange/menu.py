"""One menu for all that comes in or goes out as a file."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtGui import QAction
from qtpy.QtWidgets import QMenu, QPushButton

from napari_ibd.gui.desk import Desk
from napari_ibd.gui.exchange.reports import Reports


class ExchangeMenu(QPushButton):
    def __init__(self, desk: Desk) -> None:
        super().__init__("Files")
        self.desk = desk
        self._needs: dict[QAction, Callable[[], object]] = {}
        self.setToolTip("Reports, import and export: QuPath, WSInfer, tables, figures and models")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMenu(QMenu(self, toolTipsVisible=True))
        self.menu().aboutToShow.connect(self._enable)
        self.reports = Reports(self)

    def add(
        self,
        text: str,
        tip: str,
        action: Callable[[], object],
        needs: Callable[[], object] | None = None,
    ) -> None:
        """An entry that is grey without what it `needs`, which by default is an open study."""
        entry = self.menu().addAction(text)
        entry.setToolTip(tip)
        entry.triggered.connect(self.desk.slot(action))
        self._needs[entry] = needs or (lambda: self.desk.study)

    def _enable(self) -> None:
        for entry, needs in self._needs.items():
            entry.setEnabled(bool(needs()))
