"""Drafting a cohort table from a folder of slides and a label sheet."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from magicgui.types import FileDialogMode
from magicgui.widgets import FileEdit
from qtpy.QtWidgets import QLineEdit, QWidget

from napari_ibd.gui.controls import listed
from napari_ibd.gui.exchange.asking import Asking
from napari_ibd.gui.train.form import TABLES, path_in


class Drafting(Asking):
    """`draft` takes the folder, or None if it was left empty, and the options of `draft_cohort`."""

    def __init__(
        self, parent: QWidget, draft: Callable[[Path | None, dict[str, Any]], object]
    ) -> None:
        super().__init__(
            parent, "Draft a cohort", "Draft", lambda: draft(path_in(self.folder), self._options())
        )
        self.folder = FileEdit(mode=FileDialogMode.EXISTING_DIRECTORY)
        self.labels = FileEdit(filter=TABLES)
        self.ask("Slides", "The folder that holds them", self.folder.native)
        tip = "Each {name} becomes a column, and * is anything. Left empty, as in the CHOC set."
        self.pattern = self._line("Their names", tip, "{patient}_{site}_*")
        self.say("To copy columns from a spreadsheet, name each as ours=theirs.")
        self.ask("Labels", "A CSV or Excel file, if you have one", self.labels.native)
        self.sheet = self._line("Sheet", "If the workbook has several", "the only one")
        self.match = self._line("Match by", "With commas between", "patient=Patient number")
        self.take = self._line("Copy", "With commas between", "active=Active, hospital=Centre")

    def _line(self, name: str, tip: str, example: str) -> QLineEdit:
        return self.ask(name, tip, QLineEdit(placeholderText=example))

    def _options(self) -> dict[str, Any]:
        return {
            "pattern": self.pattern.text().strip() or None,
            "labels": path_in(self.labels),
            "sheet": self.sheet.text().strip() or None,
            "match": listed(self.match.text()),
            "take": listed(self.take.text()),
        }
