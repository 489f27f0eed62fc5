"""The one dock that holds everything."""

from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QEvent, QObject, QTimer
from qtpy.QtGui import QDropEvent, QShowEvent
from qtpy.QtWidgets import (
    QMainWindow,
    QOpenGLWidget,
    QSizePolicy,
    QStackedWidget,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from napari_ibd.core.tables import is_table
from napari_ibd.exchange.readers.files import can_import
from napari_ibd.gui.analyse.tab import AnalyseTab
from napari_ibd.gui.bookmark import Bookmark
from napari_ibd.gui.canvas.camera import Camera
from napari_ibd.gui.canvas.layers import Layers
from napari_ibd.gui.canvas.legend import Legend
from napari_ibd.gui.canvas.overview import Overview
from napari_ibd.gui.controls import row
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.display import Display
from napari_ibd.gui.exchange.menu import ExchangeMenu
from napari_ibd.gui.footer import Footer
from napari_ibd.gui.opening import open_paths
from napari_ibd.gui.rate.curtain import Curtain
from napari_ibd.gui.rate.tab import RateTab
from napari_ibd.gui.rater import RaterName
from napari_ibd.gui.reader import SOURCE
from napari_ibd.gui.review.keys import HeldKey
from napari_ibd.gui.review.marks import show_ratings
from napari_ibd.gui.review.tab import ReviewTab
from napari_ibd.gui.train.tab import TrainTab
from napari_ibd.slides.folders import is_slide

WIDTH = 380
STYLE = """
    QPushButton#main { background: #0b6fb8; color: white; font-weight: bold; padding: 8px; }
    QPushButton#main:hover { background: #1584d6; }
    QPushButton#main:disabled { background: #5b6470; }
    QTabBar::tab { padding: 5px 12px; }
"""


class Dock(QWidget):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        # napari hands plugins a proxy, which would make each layer a new object on every access.
        self.viewer = viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.desk = desk = Desk()
        self.layers = Layers(viewer, desk)
        self.camera = Camera(viewer, desk)
        self.legend = Legend(viewer, desk, self.layers, self.camera)
        self.overview = Overview(desk, self.camera)
        self.display, self.footer = Display(desk, self.layers), Footer(desk)
        self.analyse = AnalyseTab(desk, self.layers, self.camera)
        self.analyse.device_chosen.connect(self.footer.device.setText)
        self.canvas: QWidget | None = None
        self.review = ReviewTab(viewer, desk, self.camera, lambda: self.analyse.models.folders)
        self.rate = RateTab(desk, self.camera, self.layers, Curtain(self))
        self.train = TrainTab(desk, lambda: self.analyse.models.folders)
        self.rater = RaterName(desk, self.footer.who)
        self.exchange = ExchangeMenu(desk, self.camera, self.layers, self.analyse.models)
        self._lay_out(
            {"Analyse": self.analyse, "Review": self.review, "Rate": self.rate, "Train": self.train}
        )
        self._connect()
        viewer.layers.events.inserted.connect(self._adopt_soon)
        self._adopt_soon()
        self.destroyed.connect(lambda: desk.jobs.cancel_all())

    def _connect(self) -> None:
        desk, analyse, review = self.desk, self.analyse, self.review
        Bookmark(desk, self.camera, self.tabs)
        HeldKey(self.display, "H", self.layers.hide_overlays)
        for signal in (desk.sheet_changed, desk.overlay_changed):
            signal.connect(partial(show_ratings, desk, self.layers))
        review.edits.rated.connect(self.footer.dismiss)
        self.rate.importable.connect(self.exchange.importing.take)
        self.rate.named.connect(self.rater.name.setText)
        self.rate.named.connect(self.rater.name.editingFinished)
        self.rate.rating.moved_on.connect(self.footer.dismiss)
        self.train.began.connect(self.footer.dismiss)
        self.train.trained.connect(analyse.models.choose_only)
        self.tabs.currentChanged.connect(self._follow_tab)
        review.teaching.saved.connect(analyse.models.offer)
        review.edits.restored.connect(desk.slot(self._score_restored))

    def _score_restored(self) -> None:
        if self.desk.result and self.desk.result.findings:
            self.analyse.score_this_slide()

    def _follow_tab(self) -> None:
        self.display.setVisible(self.pages.currentWidget() in (self.analyse, self.review))

    def _lay_out(self, pages: dict[str, QWidget]) -> None:
        self.tabs, self.pages = QTabBar(), QStackedWidget()
        for name, page in pages.items():
            self.tabs.addTab(name)
            self.pages.addWidget(page)
        self.tabs.currentChanged.connect(self.pages.setCurrentIndex)
        self.top = row(self.tabs, None, self.exchange)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 2, 6, 4)
        for widget in (self.top, self.rater, self.display, self.pages, self.footer):
            layout.addWidget(widget, stretch=int(widget is self.pages))
        self.setMinimumWidth(WIDTH)
        # Or napari would pad it with empty space below.
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.setStyleSheet(STYLE)

    def showEvent(self, event: QShowEvent) -> None:
        """Only now is there a window around the dock."""
        window = self.window()
        if self.canvas is None and isinstance(window, QMainWindow):
            self.canvas = (window.centralWidget() or window).findChild(QOpenGLWidget)
            if self.canvas:
                drawing = self.review.pointer, self.analyse.brush.trail
                for panel in (*drawing, self.legend, self.overview):
                    panel.float_over(self.canvas)
            for widget in (window, *window.findChildren(QWidget)):
                if widget.acceptDrops():
                    widget.installEventFilter(self)
            self.setAcceptDrops(True)
            self.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Take dropped slides and folders, or napari would ask which reader to use."""
        if event.type() == QEvent.Type.Close and watched is self.window():
            QTimer.singleShot(0, self, self._close_if_gone)
        if not isinstance(event, QDropEvent):
            return False
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        paths = list(filter(_is_ours, paths))
        if paths:
            event.acceptProposedAction()
            if event.type() == QEvent.Type.Drop:
                self.take(paths)
        return bool(paths)

    def _close_if_gone(self) -> None:
        """napari may have asked, and been told to stay."""
        if not self.window().isVisible():
            self.desk.close()

    def take(self, paths: list[Path]) -> None:
        """Slides, folders of them, a study, models, a cohort, a pack, or files to import."""
        self.footer.dismiss()
        if self.rate.take(paths):
            return
        models = [path for path in paths if (path / "config.json").is_file()]
        tables = list(filter(is_table, paths))
        for table in tables:
            self.train.basics.cohort.value = table
            self.tabs.setCurrentIndex(self.pages.indexOf(self.train))
        if others := [path for path in paths if path not in models + tables]:
            open_paths(self.desk, others)
        for folder in models:
            if not self.exchange.models.take(folder):
                self.analyse.models.add(folder)

    def _adopt_soon(self) -> None:
        QTimer.singleShot(0, self, self._adopt)

    def _adopt(self) -> None:
        for layer in list(self.viewer.layers):
            if SOURCE in layer.metadata and not self.layers.owns(layer):
                self.layers.adopt(layer)
                self.take([Path(layer.metadata[SOURCE])])


def _is_ours(path: Path) -> bool:
    return path.is_dir() or is_slide(path) or is_table(path) or can_import(path)
