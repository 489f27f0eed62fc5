"""One menu for all that comes in or goes out as a file."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtGui import QAction
from qtpy.QtWidgets import QMenu, QPushButton

from napari_ibd.gui.analyse.models import ModelChooser
from napari_ibd.gui.canvas.camera import Camera
from napari_ibd.gui.canvas.layers import Layers
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.exchange.exporting import Exporting
from napari_ibd.gui.exchange.importing import Importing
from napari_ibd.gui.exchange.models import Models
from napari_ibd.gui.exchange.reports import Reports


class ExchangeMenu(QPushButton):
    def __init__(self, desk: Desk, camera: Camera, layers: Layers, chooser: ModelChooser) -> None:
        super().__init__("Files")
        self.desk = desk
        self._needs: dict[QAction, Callable[[], object]] = {}
        self.setToolTip("Reports, import and export: QuPath, WSInfer, tables, figures and models")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMenu(QMenu(self, toolTipsVisible=True))
        self.menu().aboutToShow.connect(self._enable)
        self.reports = Reports(self)
        self.importing = Importing(self)
        self.exporting = Exporting(self, camera, layers)
        self.menu().addSeparator()
        self.models = Models(self, chooser)

    def submenu(self, title: str) -> QMenu:
        menu = QMenu(title, self, toolTipsVisible=True)
        self.menu().addMenu(menu).setToolTip("Choose a format")
        return menu

    def add(
        self,
        text: str,
        tip: str,
        action: Callable[[], object],
        needs: Callable[[], object] | None = None,
        to: QMenu | None = None,
    ) -> None:
        """An entry that is grey without what it `needs`, which by default is an open study."""
        entry = (to or self.menu()).addAction(text)
        entry.setToolTip(tip)
        entry.triggered.connect(self.desk.slot(action))
        self._needs[entry] = needs or (lambda: self.desk.study)

    def _enable(self) -> None:
        for entry, needs in self._needs.items():
            entry.setEnabled(bool(needs()))
