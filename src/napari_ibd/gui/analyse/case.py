"""The study's slides in a table, with patient and site to edit."""

from qtpy.QtCore import QEvent, QSignalBlocker, Qt
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import (
    QCompleter,
    QHeaderView,
    QLineEdit,
    QStyledItemDelegate,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from napari_ibd.gui.controls import plain
from napari_ibd.gui.desk import Desk
from napari_ibd.review.worklist import SITES, Item, model_call

COLUMNS = ("slide", "patient", "site", "result")
EDITABLE = ("patient", "site")


class CaseTable(QTableWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__(0, len(COLUMNS))
        self.desk = desk
        self._rows: dict[str, int] = {}
        self._finding = ""
        self.setHorizontalHeaderLabels([name.capitalize() for name in COLUMNS])
        self.setToolTip(
            "Click a slide to see it. Typing a patient or site fills all selected rows."
        )
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(22)
        self.horizontalHeader().setDefaultSectionSize(66)
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.setColumnWidth(COLUMNS.index("result"), 92)
        self.setWordWrap(False)
        self.setItemDelegateForColumn(COLUMNS.index("site"), _SiteEditor(self))
        self.itemChanged.connect(self._edit)
        self.cellClicked.connect(self._show)
        desk.catalogue.changed.connect(self._fill)
        desk.catalogue.item_changed.connect(self._fill_row)
        desk.overlay_changed.connect(self._follow_finding)
        desk.slide_changed.connect(self._follow)

    def event(self, event: QEvent) -> bool:
        """A letter typed here starts a patient's name, and is no shortcut."""
        letter = isinstance(event, QKeyEvent) and event.text().isalnum()
        if letter and event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        return super().event(event)

    def _follow_finding(self) -> None:
        if self._finding != self.desk.finding:
            self._fill()

    def _fill(self) -> None:
        self._finding = self.desk.finding
        self._rows = {key: row for row, key in enumerate(self.desk.catalogue.items)}
        self.setRowCount(len(self._rows))
        for key in self._rows:
            self._fill_row(key)

    def _fill_row(self, key: str) -> None:
        item = self.desk.catalogue.items[key]
        texts = item.details | {"slide": item.entry.name, "result": self._state(item)}
        with QSignalBlocker(self):
            for column, name in enumerate(COLUMNS):
                cell = self.item(self._rows[key], column)
                if cell is None:
                    self.setItem(self._rows[key], column, cell := QTableWidgetItem())
                if cell.text() != (text := texts.get(name, "")):
                    cell.setText(text)
                    cell.setToolTip(plain(text))
                if name not in EDITABLE:
                    cell.setFlags(cell.flags() & ~Qt.ItemFlag.ItemIsEditable)

    def _state(self, item: Item) -> str:
        if item.summary is None:
            return "" if item.entry.mpp else "no µm/px"
        if not item.summary.count:
            return "no tissue"
        return model_call(item.sections(self.desk.finding)) or "measured"

    def _follow(self) -> None:
        slide = self.desk.slide
        if slide and (row := self._rows.get(slide.fingerprint)) not in (None, self.currentRow()):
            self.setCurrentCell(row, 0)

    def _show(self, row: int) -> None:
        with self.desk.noticing():
            self.desk.show(list(self._rows)[row])

    def _edit(self, cell: QTableWidgetItem) -> None:
        desk, keys = self.desk, list(self._rows)
        rows = {cell.row(), *(index.row() for index in self.selectedIndexes())}
        details = {COLUMNS[cell.column()]: cell.text().strip()}
        assert desk.study is not None
        with desk.noticing():
            desk.study.describe([keys[row] for row in sorted(rows)], desk.rater, **details)
            desk.sync()
        self._fill()


class _SiteEditor(QStyledItemDelegate):
    def createEditor(self, parent: QWidget, option: object, index: object) -> QWidget:
        editor = QLineEdit(parent)
        completer = QCompleter(SITES, editor)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.setCompletionMode(QCompleter.CompletionMode.InlineCompletion)
        editor.setCompleter(completer)
        return editor
