"""Agreement and adjudication, for use outside a blind round."""

from functools import partial

import shapely
from qtpy.QtGui import QHideEvent, QShowEvent
from qtpy.QtWidgets import QWidget

from napari_ibd.gui.agreement.kappas import Kappas
from napari_ibd.gui.agreement.settling import Settling
from napari_ibd.gui.canvas.camera import Camera
from napari_ibd.gui.canvas.layers import GRID_COLOUR, Layers
from napari_ibd.gui.canvas.marks import Strokes, rings
from napari_ibd.gui.controls import fill
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.review.marks import show_ratings


class AgreementPanel(QWidget):
    """While hidden it holds nothing and reads nothing, so a blind round stays blind."""

    def __init__(self, desk: Desk, camera: Camera, layers: Layers) -> None:
        super().__init__()
        self.desk, self.kappas, self.settling = desk, Kappas(desk), Settling(desk, camera)
        fill(self, self.kappas, self.settling)
        desk.study_changed.connect(self._clear)
        for signal in (desk.study_changed, desk.stored):
            signal.connect(self.refresh)
        self.settling.pointed.connect(partial(_outline, desk, layers))

    def refresh(self) -> None:
        if self.isVisible():
            with self.desk.noticing():
                self.settling.reload()
                self.kappas.measure()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._clear()

    def _clear(self) -> None:
        self.kappas.clear()
        self.settling.clear()


def _outline(desk: Desk, layers: Layers, region: shapely.Geometry | None) -> None:
    """In place of the frames of rated patches, which return afterwards."""
    if region:
        layers.put_marks("ratings", "Ratings", [Strokes(rings(region), 1, 4)], (GRID_COLOUR,))
    else:
        show_ratings(desk, layers)
