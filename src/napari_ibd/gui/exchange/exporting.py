"""The study in each format, and the view as a figure."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtWidgets import QFileDialog

from napari_ibd.core.words import counted
from napari_ibd.exchange.export import FORMATS, export
from napari_ibd.gui.canvas.camera import Camera
from napari_ibd.gui.canvas.layers import Layers
from napari_ibd.gui.jobs import Job

if TYPE_CHECKING:
    from napari_ibd.gui.exchange.menu import ExchangeMenu

FIGURES = "PNG (*.png);;PDF (*.pdf);;SVG (*.svg);;TIFF (*.tif)"


class Exporting:
    def __init__(self, menu: ExchangeMenu, camera: Camera, layers: Layers) -> None:
        self.menu, self.desk, self.camera, self.layers = menu, menu.desk, camera, layers
        self.formats = menu.submenu("Export the study as")
        for name, format in FORMATS.items():
            menu.add(f"{format.title}…", format.holds, partial(self._export, name), to=self.formats)
        self.formats.addSeparator()
        self.uncropped = self.formats.addAction("QuPath project made with --no-crop")
        self.uncropped.setToolTip("Positions then count from the slide's own corner")
        self.uncropped.setCheckable(True)
        tip = "As the window shows it, with scale bar and legend"
        menu.add("Save the view as a figure…", tip, self._figure, lambda: self.desk.slide)

    def _export(self, format: str) -> None:
        study, uncropped = self.desk.study, self.uncropped.isChecked()
        assert study is not None
        if out := QFileDialog.getExistingDirectory(self.menu, "The folder to export into"):
            self.desk.jobs.start(
                f"Exporting {FORMATS[format].title}",
                lambda job: export(study, out, format, uncropped=uncropped, progress=job),
                lambda files: self.desk.told.emit(f"Saved {counted(len(files), 'file')} in {out}"),
            )

    def _figure(self) -> None:
        desk, (study, slide) = self.desk, self.desk.opened()
        left, top, right, bottom = self.camera.view
        box, opacity = (left, top, right - left, bottom - top), self.layers.opacity
        shown = desk.result, desk.overlay if opacity else None
        ratings = [r for r in study.ratings_of(slide.fingerprint) if r.finding == desk.finding]
        offered = str(study.folder / "figure.png")
        if not (chosen := QFileDialog.getSaveFileName(self.menu, "Figure", offered, FIGURES)[0]):
            return

        def draw(job: Job) -> Path:
            from napari_ibd.reports.figure import save_figure

            path = Path(chosen if Path(chosen).suffix else f"{chosen}.png")
            return save_figure(path, slide, box, *shown, ratings, opacity)

        desk.jobs.start("Drawing the figure", draw, lambda path: desk.told.emit(f"Saved {path}"))
