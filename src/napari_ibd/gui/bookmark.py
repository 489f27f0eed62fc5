"""Reopening a study where it was left."""

from contextlib import suppress

from qtpy.QtCore import QObject, QTimer
from qtpy.QtWidgets import QTabBar

from napari_ibd.core.errors import IbdError
from napari_ibd.gui.canvas.camera import Camera
from napari_ibd.gui.desk import Desk
from napari_ibd.reports.overlay import Kind

AT_REST_MS = 1500


class Bookmark(QObject):
    """Each rater has their own. It is written when the view rests, so a crash keeps it too."""

    def __init__(self, desk: Desk, camera: Camera, tabs: QTabBar) -> None:
        super().__init__(tabs)
        self.desk, self.camera, self.tabs = desk, camera, tabs
        self._rest = QTimer(self, interval=AT_REST_MS, singleShot=True)
        self._rest.timeout.connect(self._write)
        for signal in (camera.moved, desk.overlay_changed, tabs.currentChanged):
            signal.connect(self._wait)
        desk.leaving.connect(self._write)
        desk.study_changed.connect(desk.slot(self._return))

    def _wait(self, *_: object) -> None:
        self._rest.start()

    def _write(self) -> None:
        desk, camera = self.desk, self.camera
        if desk.study and desk.slide:
            place = {
                "slide": desk.slide.fingerprint,
                "centre": camera.centre,
                "magnification": camera.magnification,
                "finding": desk.finding,
                "kind": desk.kind,
                "tab": self.tabs.tabText(self.tabs.currentIndex()),
            }
            with suppress(IbdError):  # A read-only study can still be looked at.
                desk.study.remember(f"place of {desk.rater}", place)

    def _return(self) -> None:
        desk = self.desk
        place = desk.study and desk.study.recall(f"place of {desk.rater}")
        if place and place["slide"] in desk.catalogue.items:
            names = [self.tabs.tabText(index) for index in range(self.tabs.count())]
            self.tabs.setCurrentIndex(names.index(place["tab"]) if place["tab"] in names else 0)
            desk.show(place["slide"])
            desk.choose(place["finding"], Kind(place["kind"]))
            self.camera.magnification, self.camera.centre = place["magnification"], place["centre"]
