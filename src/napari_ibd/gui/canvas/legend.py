"""What the heat means, and its value under the pointer."""

from math import isnan
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QLinearGradient, QPainter, QPaintEvent
from qtpy.QtWidgets import QWidget

from napari_ibd.gui.canvas.camera import Camera
from napari_ibd.gui.canvas.layers import ARTIFACT_COLOURS, Layers
from napari_ibd.gui.canvas.panel import Panel
from napari_ibd.gui.controls import label, row
from napari_ibd.gui.desk import Desk
from napari_ibd.reports.overlay import EOSIN, WARM, Kind
from napari_ibd.tissue.grid import GLASS

WIDTH, TITLE_WIDTH = 120, 250
"""Together they leave the scale bar its room, on a small screen too."""
LONGEST_READING = "heat 0.00, probability 0.00"


class Legend(Panel):
    def __init__(self, viewer: Any, desk: Desk, layers: Layers, camera: Camera) -> None:
        super().__init__(top=False)
        self.desk, self.layers, self.camera = desk, layers, camera
        self.title, self.low, self.high = label(bold=True), label(), label()
        self.caution, self.reading, self.kinds = label(), label(), label()
        self.kinds.setTextFormat(Qt.TextFormat.RichText)
        self.reading.setFixedWidth(self.fontMetrics().horizontalAdvance(LONGEST_READING))
        self.reading.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.bar = _Bar()
        self.column.addWidget(row(self.title, self.low, self.bar, self.high, None, self.reading))
        self.column.addWidget(self.caution)
        self.column.addWidget(self.kinds)
        layers.changed.connect(self._update)
        viewer.mouse_move_callbacks.append(self._hover)

    def reading_at(self, x: float, y: float) -> str:
        result, overlay = self.desk.result, self.desk.overlay
        if not result or not self.layers.heat:
            return ""
        patches, mpp = result.grid_of(overlay.finding), result.tissue.frame.mpp
        if (patch := patches.grid.patch_at(x, y)) is None:
            return ""
        reason = patches.table["excluded"].iat[patch]
        value = self.layers.heat[0].value_at(x * mpp, y * mpp)
        if isnan(value):
            return "" if reason in ("", GLASS) else f"excluded: {reason}"
        if overlay.kind is Kind.CELLULARITY:
            return f"{value:.0%} nuclei here"
        probability = result.probability(overlay.finding)
        column, line = (int(at * mpp // probability.mpp) for at in (x, y))
        p = probability.window(column, line, 1, 1)[0, 0]
        heat = "" if overlay.kind is Kind.PROBABILITY else f"heat {value:.2f}, "
        return f"{heat}probability {p:.2f}"

    def _hover(self, viewer: Any, event: Any) -> None:
        self.reading.setText(self.reading_at(*self.camera.point(event.position)))

    def _update(self) -> None:
        result, overlay = self.desk.result, self.desk.overlay
        self.want(result is not None)
        if result:
            elide = self.title.fontMetrics().elidedText
            self.title.setText(elide(overlay.title, Qt.TextElideMode.ElideRight, TITLE_WIDTH))
            low, high = overlay.ends(self.layers.limits)
            self.low.setText(low)
            self.high.setText(high)
            self.caution.setText(overlay.caution(result))
            self.caution.setVisible(bool(self.caution.text()))
            kinds = ARTIFACT_COLOURS.items()
            self.kinds.setText("  ".join(f'<font color="{c}">■</font> {k}' for k, c in kinds))
            self.kinds.setVisible("artifacts" in self.layers.wanted)
            self.reading.clear()
            self.bar.ramp = overlay.ramp
            self.bar.update()


class _Bar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.ramp = WARM
        self.setFixedSize(WIDTH, 12)

    def paintEvent(self, event: QPaintEvent) -> None:
        gradient = QLinearGradient(0, 0, self.width(), 0)
        for place, colour in self.ramp:
            gradient.setColorAt(place, QColor(f"#{colour[7:]}{colour[1:7]}"))
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(EOSIN))
            painter.fillRect(self.rect(), gradient)
