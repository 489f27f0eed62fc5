"""napari's camera, in level-0 pixels and in a microscope's magnifications."""

from collections.abc import Sequence
from typing import Any

from napari_ibd.gui.desk import Desk

type Box = tuple[float, float, float, float]
"""Left, top, right and bottom in level-0 pixels."""

PANELS_PX = 48
"""At the canvas's top and bottom, where the legend and the magnifications lie."""
MPP_AT_1X = 10
"""As scanners count it: 40x shows 0.25 µm in a pixel."""


class Camera:
    def __init__(self, viewer: Any, desk: Desk) -> None:
        self._viewer, self._desk = viewer, desk
        self._camera = viewer.scene.camera
        self.moved = self._camera.events
        desk.slide_changed.connect(self.fit_slide)

    @property
    def _scale(self) -> float:
        return (self._desk.slide and self._desk.slide.mpp) or 1

    def point(self, position: Sequence[float]) -> tuple[float, float]:
        """Level-0 x and y of a position in napari's world, where pixel centres are whole."""
        return position[-1] / self._scale + 0.5, position[-2] / self._scale + 0.5

    @property
    def centre(self) -> tuple[float, float]:
        return self.point(self._camera.center)

    @centre.setter
    def centre(self, point: Sequence[float]) -> None:
        self._camera.center = (0, (point[1] - 0.5) * self._scale, (point[0] - 0.5) * self._scale)

    @property
    def magnification(self) -> float:
        return float(self._camera.zoom * MPP_AT_1X)

    @magnification.setter
    def magnification(self, times: float) -> None:
        self._camera.zoom = times / MPP_AT_1X

    @property
    def pans(self) -> bool:
        return bool(self._camera.mouse_pan)

    @pans.setter
    def pans(self, pans: bool) -> None:
        self._camera.mouse_pan = self._camera.mouse_zoom = pans

    @property
    def downsample(self) -> float:
        """Level-0 pixels to one of the screen's."""
        return float(1 / self._camera.zoom / self._scale)

    @property
    def view(self) -> Box:
        x, y = self.centre
        down, across = (n / 2 * self.downsample for n in self._viewer.canvas.size)
        return x - across, y - down, x + across, y + down

    def fit(self, box: Box, margin: float = 0.1) -> None:
        left, top, right, bottom = box
        height, width = self._viewer.canvas.size
        zoom = min(width / (right - left), max(height - 2 * PANELS_PX, 1) / (bottom - top))
        self._camera.zoom = zoom / self._scale / (1 + 2 * margin)
        self.centre = (left + right) / 2, (top + bottom) / 2

    def fit_slide(self) -> None:
        if slide := self._desk.slide:
            self.fit((0, 0, slide.width, slide.height), 0)
