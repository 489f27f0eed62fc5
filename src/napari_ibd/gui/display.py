"""Which finding and which map lie over the slide."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QSlider, QVBoxLayout, QWidget

from napari_ibd.gui.canvas.layers import Layers
from napari_ibd.gui.controls import combo, label, row
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.stain import StainChoice
from napari_ibd.reports.overlay import Kind


class Display(QWidget):
    def __init__(self, desk: Desk, layers: Layers) -> None:
        super().__init__()
        self.desk, self.layers = desk, layers
        self.finding = combo("The finding to show and to rate", desk.choose)
        self.finding.setPlaceholderText("no finding")
        self.kind = combo(
            "Probability says how likely each patch is positive. Grad-CAM shows what in the "
            "tissue speaks for or against that. Cellularity is measured, with no model.",
            lambda text: desk.choose(kind=Kind(text)),
        )
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setMaximum(100)
        self.opacity.setValue(round(100 * layers.opacity))
        self.opacity.setToolTip("How strongly the heat covers the tissue")
        self.opacity.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.opacity.valueChanged.connect(lambda percent: layers.set_opacity(percent / 100))
        self.excluded = QCheckBox("Excluded")
        self.excluded.setToolTip("Mark artifacts, and cross out the patches that were not scored")
        self.excluded.clicked.connect(self._show_excluded)
        self.stain = StainChoice(desk, layers)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(self.finding, self.kind))
        layout.addWidget(row(self.stain.box, label("Opacity"), self.opacity, self.excluded))
        layers.changed.connect(self._follow)
        desk.sheet_changed.connect(self._follow)
        self._follow()

    def _show_excluded(self, shown: bool) -> None:
        self.layers.want({"excluded", "artifacts"}, shown)

    def _follow(self) -> None:
        desk, result = self.desk, self.desk.result
        scored = bool(result and desk.finding in result.findings)
        kinds: list[str] = list(Kind) if scored else [Kind.CELLULARITY]
        for box, choices, chosen in [
            (self.finding, desk.findings, desk.finding),
            (self.kind, kinds, desk.overlay.kind),
        ]:
            if choices != [box.itemText(n) for n in range(box.count())]:
                box.clear()
                box.addItems(choices)
            box.setCurrentText(chosen)
        self.excluded.setChecked("excluded" in self.layers.wanted)
