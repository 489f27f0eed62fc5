"""Agreement and adjudication, for use outside a blind round."""

from qtpy.QtGui import QHideEvent, QShowEvent
from qtpy.QtWidgets import QWidget

from napari_ibd.gui.agreement.kappas import Kappas
from napari_ibd.gui.agreement.settling import Settling
from napari_ibd.gui.canvas.camera import Camera
from napari_ibd.gui.controls import fill
from napari_ibd.gui.desk import Desk


class AgreementPanel(QWidget):
    """While hidden it holds nothing and reads nothing, so a blind round stays blind."""

    def __init__(self, desk: Desk, camera: Camera) -> None:
        super().__init__()
        self.desk, self.kappas, self.settling = desk, Kappas(desk), Settling(desk, camera)
        fill(self, self.kappas, self.settling)
        desk.study_changed.connect(self._clear)
        for signal in (desk.study_changed, desk.stored):
            signal.connect(self.refresh)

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
