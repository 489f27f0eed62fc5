"""Models from Keras and WSInfer, and models for other programs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QComboBox, QDoubleSpinBox, QFileDialog, QLineEdit

from napari_ibd.gui.controls import listed
from napari_ibd.gui.exchange.asking import Asking
from napari_ibd.gui.jobs import Job
from napari_ibd.models.wsinfer.config import CONFIG, SCRIPT, WEIGHTS

if TYPE_CHECKING:
    from napari_ibd.gui.analyse.models import ModelChooser
    from napari_ibd.gui.exchange.menu import ExchangeMenu

FILES = "Keras files, and WSInfer's config (*.h5 *.hdf5 *.keras config.json)"


class Models:
    def __init__(self, menu: ExchangeMenu, chooser: ModelChooser) -> None:
        self.menu, self.desk, self.chooser = menu, menu.desk, chooser
        tip = "A Keras file, or the config.json in a WSInfer model's folder"
        menu.add("Import a model…", tip, self._browse, lambda: True)
        formats = menu.submenu("Export a model")
        for text, tip, format in [
            ("For WSInfer and QuPath…", "A folder for each finding", "wsinfer"),
            ("As ONNX…", "One file, with pixel scaling and calibration inside", "onnx"),
        ]:
            menu.add(text, tip, partial(self._export, format), lambda: True, to=formats)

    def take(self, folder: Path) -> bool:
        """Whether it is WSInfer's, which has to be imported."""
        if foreign := any((folder / name).is_file() for name in (WEIGHTS, SCRIPT)):
            # Not within the drop, as a dialog would hold up the program that it came from.
            QTimer.singleShot(0, self.menu, lambda: self._import(folder / CONFIG))
        return foreign

    def _browse(self) -> None:
        if chosen := QFileDialog.getOpenFileName(self.menu, "The model to import", "", FILES)[0]:
            path = Path(chosen)
            self._import(path) if path.suffix == ".json" else self._ask_about_keras(path)

    def _ask_about_keras(self, path: Path) -> None:
        def start() -> None:
            names = listed(findings.text())
            self._import(
                path, mpp=mpp.value() or None, input_range=pixels.currentText(), findings=names
            )

        self.dialog = dialog = Asking(self.menu, "Import a Keras model", "Import", start)
        dialog.say(f"{path.name} does not say how its model was fed.")
        mpp = QDoubleSpinBox(decimals=3, singleStep=0.25)
        mpp.setSpecialValueText("needed")
        dialog.ask("µm/px", "Of the images that the network itself takes", mpp)
        pixels = dialog.ask(
            "Pixel range", "As fed to the model", QComboBox(placeholderText="needed")
        )
        pixels.addItems(["0-1", "0-255"])
        findings = dialog.ask("Findings", "One for each output, with commas between", QLineEdit())
        dialog.open()

    def _import(self, path: Path, **options: Any) -> None:
        name = path.parent.name if path.suffix == ".json" else path.stem
        offered = (self.desk.study.folder if self.desk.study else Path.home()) / name
        if not (
            out := QFileDialog.getSaveFileName(self.menu, "The new model's folder", str(offered))[0]
        ):
            return

        def work(job: Job) -> str:
            from napari_ibd.models.importing import import_model

            findings = ", ".join(import_model(path, out, **options).findings)
            job.post(self.chooser.choose_only, Path(out))
            return f"Saved a model of {findings} in {out}. Analyse now runs it."

        self._start("Importing the model", work)

    def _export(self, format: str) -> None:
        """The model that Analyse runs, where that is just one."""
        chosen = self.chooser.folders
        ask = partial(QFileDialog.getExistingDirectory, self.menu)
        if not (model := chosen[0] if len(chosen) == 1 else ask("The model's folder")):
            return
        if not (folder := ask(f"The folder to export {Path(model).name} into")):
            return
        name = Path(model).name
        out = Path(folder, f"{name}.onnx" if format == "onnx" else f"{name}-wsinfer")

        def work(job: Job) -> str:
            from napari_ibd.models.export.model import export_model
            from napari_ibd.models.export.portable import cautions
            from napari_ibd.models.model import load_model

            export_model(loaded := load_model(model), out, format)
            return " ".join([f"Saved {out}.", *cautions(loaded)])

        self._start("Exporting the model", work)

    def _start(self, name: str, work: Callable[[Job], str]) -> None:
        self.desk.jobs.start(name, work, self.desk.told.emit)
