"""Painting over the mask with the mouse. Each stroke is one edit of the study."""

from collections.abc import Iterator
from typing import Any

import shapely
from qtpy.QtCore import QPointF, Qt, Signal
from qtpy.QtGui import QColor, QHideEvent, QPainter, QPaintEvent, QPen
from qtpy.QtWidgets import QSpinBox, QWidget

from napari_ibd.gui.canvas.camera import Camera
from napari_ibd.gui.canvas.layers import ARTIFACT_COLOURS, Layers
from napari_ibd.gui.controls import button, combo, fill, row
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.review.keys import bind
from napari_ibd.gui.review.pointer import LEFT_BUTTON
from napari_ibd.review.history import History
from napari_ibd.tissue.painting import PAINTS

CHOICES = {"Brush: off": "", **{paint.capitalize(): paint for paint in PAINTS}}


class Brush(QWidget):
    """It paints only while it is in view, so a drag elsewhere never changes the mask."""

    used = Signal()
    """The brush was taken up or has changed the mask, so the slide may need analysing."""

    def __init__(self, desk: Desk, layers: Layers, camera: Camera) -> None:
        super().__init__()
        self.desk, self.layers, self.camera = desk, layers, camera
        self.choice = combo(
            "Drag on the slide to correct the mask. Hold Shift to move the slide.\n"
            "No artifact gives back what the filter took. Tissue makes tissue of glass too.",
            desk.slot(self._take_up),
            *CHOICES,
        )
        self.width_um = QSpinBox(suffix=" µm", singleStep=50)
        self.width_um.setToolTip("The brush's width")
        self.width_um.setRange(20, 5000)
        self.width_um.setValue(300)
        undo = button("Undo", "Take back your last edit (Ctrl+Z)", desk.slot(self._undo))
        clear = button("Clear", "Go back to this slide's mask as found", desk.slot(self._clear))
        fill(self, row(self.choice, self.width_um, undo, clear, spacing=3))
        self.choice.setMinimumWidth(130)
        bind(self, {"Ctrl+Z": desk.slot(self._undo), "Ctrl+Shift+Z": desk.slot(self._redo)})
        self.trail = _Trail()
        layers.viewer.mouse_drag_callbacks.append(self._drag)

    @property
    def paint(self) -> str:
        return CHOICES[self.choice.currentText()]

    def hideEvent(self, event: QHideEvent) -> None:
        self.choice.setCurrentIndex(0)

    def _take_up(self) -> None:
        if self.paint:
            self.layers.want({"artifacts"}, True)
            self.used.emit()

    def _drag(self, viewer: Any, event: Any) -> Iterator[None]:
        slide, paint = self.desk.slide, self.paint
        if not (paint and slide and slide.mpp) or event.button != LEFT_BUTTON or event.modifiers:
            return
        width, path = self.width_um.value() / slide.mpp, []
        self.trail.begin(ARTIFACT_COLOURS.get(paint, "white"), width / self.camera.downsample)
        self.camera.pans = False
        while event.type != "mouse_release":
            path.append(self.camera.point(event.position))
            self.trail.extend(QPointF(*map(float, event.pos)))
            yield
        self.camera.pans = True
        self.trail.hide()
        area = shapely.LineString([path[0], *path]).buffer(width / 2).simplify(width / 100)
        with self.desk.noticing():
            self.desk.opened()[0].paint(slide, area, paint, self.desk.rater)
            self._show()

    def _clear(self) -> None:
        study, slide = self.desk.opened()
        study.clear_paint(slide, self.desk.rater)
        self._show()

    def _undo(self) -> None:
        self._show(self._history().undo() or "There is nothing of yours to undo.")

    def _redo(self) -> None:
        self._show(self._history().redo() or "There is nothing to redo.")

    def _history(self) -> History:
        return History(self.desk.opened()[0].journal, self.desk.rater)

    def _show(self, text: str = "") -> None:
        self.desk.sync()
        self.desk.told.emit(text)
        self.used.emit()


class _Trail(QWidget):
    """The stroke under way, over the canvas."""

    def __init__(self) -> None:
        super().__init__()
        self._pen, self._points = QPen(), list[QPointF]()
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent")

    def float_over(self, canvas: QWidget) -> None:
        self.setParent(canvas)
        self.hide()

    def begin(self, colour: str, width: float) -> None:
        self._pen, self._points = QPen(QColor(colour), width), []
        self._pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        self._pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        if canvas := self.parentWidget():
            self.resize(canvas.size())
            self.show()

    def extend(self, point: QPointF) -> None:
        self._points.append(point)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setOpacity(0.6)
            painter.setPen(self._pen)
            painter.drawPolyline(self._points)
