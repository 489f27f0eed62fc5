"""Choosing the models that Analyse runs."""

import json
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QMenu, QPushButton

from napari_ibd.demo.run import MODEL as DEMO_MODEL
from napari_ibd.gui.controls import show_text
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.jobs import Job
from napari_ibd.gui.preferences import preferences
from napari_ibd.pipeline.analysis import MODELS

RECENT = 10


class ModelChooser(QPushButton):
    """The study remembers the choice, and the user's preferences the models ever chosen."""

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self.folders: list[Path] = []
        self.setToolTip("Tick any number of models, or drop a model's folder on the window")
        self.setMenu(QMenu(self))
        self.menu().aboutToShow.connect(self._fill)
        desk.study_changed.connect(self._recall)
        desk.slide_changed.connect(self._offer_demo)
        self._set([])

    def add(self, folder: Path) -> None:
        self.offer(folder)
        self._set([*dict.fromkeys([*self.folders, folder.resolve()])])

    def choose_only(self, folder: Path) -> None:
        self.folders = []
        self.add(folder)

    def offer(self, folder: Path) -> None:
        """List it in the menu from now on."""
        folder = folder.resolve()
        recent = [str(folder), *(path for path in self._recent() if path != str(folder))]
        preferences().setValue("models", json.dumps(recent[:RECENT]))

    def _recent(self) -> list[str]:
        return list(json.loads(str(preferences().value("models", "[]"))))

    def _recall(self) -> None:
        if self.desk.study and (remembered := self.desk.study.recall(MODELS)):
            self._set(list(map(Path, remembered)))

    def _offer_demo(self) -> None:
        """The demo's model comes with a synthetic slide, and goes with it."""
        if slide := self.desk.slide:
            others = [folder for folder in self.folders if folder != DEMO_MODEL]
            self._set(self.folders or [DEMO_MODEL] if slide.synthetic else others)

    def _set(self, folders: list[Path]) -> None:
        self.folders = folders
        if folders and "torch" not in sys.modules:  # It takes seconds, so start early.
            self.desk.jobs.start("Loading PyTorch", lambda _: import_module("torch"), quiet=True)
        names = ", ".join(map(_name, folders)) or "none, measure cellularity"
        self.setText(
            self.fontMetrics()
            .elidedText(f"Model: {names}", Qt.TextElideMode.ElideRight, 280)
            .replace("&", "&&")
        )

    def _fill(self) -> None:
        menu = self.menu()
        menu.clear()
        for folder in dict.fromkeys([*self.folders, *map(Path, self._recent())]):
            action = menu.addAction(_name(folder).replace("&", "&&"), partial(self._toggle, folder))
            action.setCheckable(True)
            action.setChecked(folder in self.folders)
        menu.addAction("Choose a model's folder…", self._browse)
        for folder in self.folders:
            menu.addAction(
                f"About {_name(folder).replace('&', '&&')}…", partial(self._tell, folder)
            )

    def _tell(self, folder: Path) -> None:
        def card(_: Job) -> str:
            from napari_ibd.reports.card import card_text

            return card_text(folder)

        self.desk.jobs.start("Reading the model", card, partial(show_text, self, _name(folder)))

    def _toggle(self, folder: Path) -> None:
        if folder in self.folders:
            self._set([other for other in self.folders if other != folder])
        else:
            self.add(folder)

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "A model's folder"):
            self.add(Path(folder))


def _name(folder: Path) -> str:
    return "demo (synthetic slides only)" if folder == DEMO_MODEL else folder.name
