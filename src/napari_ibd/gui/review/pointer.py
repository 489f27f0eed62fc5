"""The mouse on the slide: a click picks a patch, Shift brushes and Ctrl draws around many."""

from collections.abc import Callable, Iterator
from math import dist
from typing import Any

import numpy as np
import shapely
from qtpy.QtCore import QEvent, QObject, QPointF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from napari_ibd.gui.canvas.camera import Camera
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.review.selection import Selection
from napari_ibd.tissue.grid import GLASS

CLICK_PX = 4
LEFT_BUTTON = 1


class Pointer(QWidget):
    """Lies over the canvas and draws what is chosen, which is quicker than changing a layer."""

    def __init__(self, viewer: Any, desk: Desk, camera: Camera, selection: Selection) -> None:
        super().__init__()
        self.desk, self.camera, self.selection = desk, camera, selection
        self.active = False
        self.picked: Callable[[], object] = lambda: None
        """Called when the mouse has chosen patches."""
        self._drawn: Callable[[shapely.Geometry], object] | None = None
        self._path: list[tuple[float, float]] = []
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent")
        selection.changed.connect(self.update)
        camera.moved.connect(self._repaint)
        viewer.mouse_drag_callbacks.append(self._press)

    def float_over(self, canvas: QWidget) -> None:
        self.setParent(canvas)
        self.resize(canvas.size())
        canvas.installEventFilter(self)
        self.lower()
        self.show()

    def ask_for_outline(self, drawn: Callable[[shapely.Geometry], object] | None) -> None:
        """The next drag draws an outline for `drawn`."""
        self._drawn = drawn

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(watched, QWidget):
            self.resize(watched.size())
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.active or not (patches := self.selection.patches):
            return
        boxes = patches.boxes(self.selection.in_view)
        rings = shapely.get_rings(shapely.get_parts(shapely.union_all(boxes)))
        lines = [shapely.get_coordinates(ring) for ring in rings] + [
            np.reshape(self._path, (-1, 2))
        ]
        left, top, right, _ = self.camera.view
        with QPainter(self) as painter:
            for pen in (QPen(QColor("white"), 5), QPen(QColor("#111827"), 2)):
                painter.setPen(pen)
                for line in lines:
                    on_screen = (line - (left, top)) * self.width() / (right - left)
                    painter.drawPolyline(QPolygonF([QPointF(x, y) for x, y in on_screen]))

    def _repaint(self) -> None:
        self.update()

    def _press(self, viewer: Any, event: Any) -> Iterator[None]:
        if not self.active or event.button != LEFT_BUTTON or not self.selection.patches:
            return
        keys, start = {key.name for key in event.modifiers}, tuple(event.pos)
        drawing = bool(self._drawn or keys & {"Control", "Meta", "Shift"})
        path, moved = [self.camera.point(event.position)], False
        self.camera.pans = not drawing
        yield
        while event.type == "mouse_move":
            moved = moved or dist(event.pos, start) > CLICK_PX
            if drawing:
                self._path = path = [*path, self.camera.point(event.position)]
                self.update()
            yield
        self.camera.pans, self._path = True, []
        self.update()
        with self.desk.noticing():
            if drawing or not moved:
                self._release(path if moved else path[:1], keys)

    def _release(self, path: list[tuple[float, float]], keys: set[str]) -> None:
        around = None
        if len(path) > 2 and "Shift" not in keys:
            around = shapely.make_valid(shapely.Polygon(path), method="structure")
        if self._drawn:
            if around:
                drawn, self._drawn = self._drawn, None
                drawn(around)
            return
        patches = self.selection.patches
        assert patches is not None
        if around:
            kept = patches.kept
            numbers = list(kept[shapely.contains(around, shapely.centroid(patches.boxes(kept)))])
        else:
            if len(set(path)) > 1:
                path = list(shapely.LineString(path).segmentize(patches.grid.size / 8).coords)
            under = (patches.grid.patch_at(x, y) for x, y in path)
            reasons = patches.table["excluded"].to_numpy()
            numbers = [n for n in under if n is not None and reasons[n] != GLASS]
            numbers = [n for n in numbers if len(path) == 1 or not reasons[n]]
        if numbers:
            self.selection.choose_patches(self.selection.in_view * bool(keys) + numbers)
            self.picked()
        elif not keys:
            self.selection.choose_section()
