"""The whole slide in a corner: where the view is, and a way to move it."""

from functools import partial

import numpy as np
from qtpy.QtCore import QRectF, Qt
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap
from qtpy.QtWidgets import QWidget

from napari_ibd.gui.canvas.camera import Camera
from napari_ibd.gui.canvas.panel import Panel
from napari_ibd.gui.controls import label, pixmap, row, tool
from napari_ibd.gui.desk import Desk
from napari_ibd.slides.level import resize

WIDTH, HEIGHT = 216, 120
MAGNIFICATIONS = (2, 4, 10, 20, 40)
COLOURED = 25
"""How far red, green and blue lie apart in stain, and not in glass."""


class Overview(Panel):
    def __init__(self, desk: Desk, camera: Camera) -> None:
        super().__init__(top=True)
        self.desk, self.camera = desk, camera
        self.map = _Map(camera)
        self._stained = np.empty((0, 2))
        self.now = label()
        self.now.setFixedWidth(36)
        self.buttons = {
            times: tool(f"{times}x", f"Show the slide at {times}x", partial(self._magnify, times))
            for times in MAGNIFICATIONS
        }
        fit = tool("Fit", "Show the whole slide", camera.fit_slide)
        self.column.addWidget(self.map, alignment=Qt.AlignmentFlag.AlignHCenter)
        self.column.addWidget(row(fit, *self.buttons.values(), self.now, spacing=2))
        desk.slide_changed.connect(self._show_slide)
        desk.levels_made.connect(self._show_slide)
        camera.moved.connect(self._follow)

    def _magnify(self, times: int) -> None:
        """Between a biopsy's fragments there is only glass, so go to the nearest of them."""
        self.camera.magnification = times
        away = np.abs(self._stained - self.camera.centre)
        left, top, right, bottom = self.camera.view
        reach = np.array([right - left, bottom - top]) / 2 + 1 / self.map.scale
        if away.size and not (away <= reach).all(axis=1).any():
            self.camera.centre = self._stained[np.hypot(*away.T).argmin()]

    def _show_slide(self) -> None:
        slide = self.desk.slide
        self.want(bool(slide and not slide.slow_to_show))
        if slide and not slide.slow_to_show:
            scale = min(WIDTH / slide.width, HEIGHT / slide.height)
            size = (max(round(side * scale), 1) for side in (slide.width, slide.height))
            picture = resize(slide.pyramid[-1][:], *size)
            self.map.show_picture(pixmap(picture), scale)
            self._stained = (np.argwhere(np.ptp(picture, axis=2) > COLOURED)[:, ::-1] + 0.5) / scale
            for widget in (*self.buttons.values(), self.now):
                widget.setVisible(slide.mpp is not None)
            self._follow()

    def _follow(self) -> None:
        slide, times = self.desk.slide, self.camera.magnification
        self.now.setText(f"{times:.{int(times < 9.95)}f}x")
        if slide:
            left, top, right, bottom = self.camera.view
            # With all of the slide in view, the map would only cover part of it.
            self.map.setVisible(max(left, top, slide.width - right, slide.height - bottom) > 0)
            self.map.update()


class _Map(QWidget):
    def __init__(self, camera: Camera) -> None:
        super().__init__()
        self.camera, self.picture, self.scale = camera, QPixmap(), 1.0
        self.setToolTip("Click or drag to move the view")
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_picture(self, picture: QPixmap, scale: float) -> None:
        self.picture, self.scale = picture, scale
        self.setFixedSize(picture.size())

    def paintEvent(self, event: QPaintEvent) -> None:
        left, top, right, bottom = (edge * self.scale for edge in self.camera.view)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self.picture)
            painter.setPen(QPen(QColor("#d94801"), 2))
            painter.drawRect(QRectF(left, top, right - left, bottom - top).adjusted(-1, -1, 1, 1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.camera.centre = (event.position() / self.scale).x(), event.position().y() / self.scale

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
