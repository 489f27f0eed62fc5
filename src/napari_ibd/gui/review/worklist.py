"""Patients, slides and sections with their calls, ratings and progress."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from qtpy.QtCore import Qt, QTimer, Signal
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QHeaderView, QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget

from napari_ibd.gui.controls import combo, fill, plain, row
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.review.selection import Selection
from napari_ibd.inference.aggregation import UNFAMILIAR, YES
from napari_ibd.review.sheet import Reviewed
from napari_ibd.review.worklist import Item, anatomical_place, model_call, reviewed_call

HEADERS = ("Name", "Model", "Reviewed", "Done")
PLACE = Qt.ItemDataRole.UserRole
SETTLE_MS = 400
POSITIVE = "#f0731d"
ORDERS: dict[str, Callable[[Item, str], Any]] = {
    "Worst first": Item.rank,
    "By anatomy": lambda item, _: (anatomical_place(item.details.get("site", "")), item.entry.name),
    "By name": lambda item, _: item.entry.name,
}
FILTERS: dict[str, Callable[[list[Reviewed]], bool]] = {
    "All": lambda sections: True,
    "Positive": lambda ss: any(s.model and s.model.call in (YES, UNFAMILIAR) for s in ss),
    "To do": lambda sections: not sections or not all(s.call for s in sections),
    "Overruled": lambda ss: any(s.model and s.call and s.call != s.model.call for s in ss),
}


class Worklist(QWidget):
    chosen = Signal(str, int)
    """A slide's fingerprint, and a section's number or 0."""

    def __init__(self, desk: Desk, selection: Selection) -> None:
        super().__init__()
        self.desk, self.selection = desk, selection
        self.order: list[str] = []
        """The listed slides, from the top."""
        self._rows: dict[str, QTreeWidgetItem] = {}
        self._finding = ""
        self.search = QLineEdit(placeholderText="Filter", clearButtonEnabled=True)
        self.search.setToolTip("Show only slides with this in their name, patient or site")
        self.search.textChanged.connect(self._rebuild)
        self.search.returnPressed.connect(self.search.clearFocus)
        self.only = combo("Which slides to list", self._rebuild, *FILTERS)
        self.sort = combo("With no model, the worst first is by anatomy", self._rebuild, *ORDERS)
        self.sort.setMinimumWidth(112)
        self.only.setMinimumWidth(100)
        self.tree = QTreeWidget()
        self.tree.setUniformRowHeights(True)
        self.tree.setIndentation(12)
        self.tree.setHeaderLabels(HEADERS)
        self.tree.setToolTip("Done counts the sections that have a reviewed result")
        self.tree.header().setStretchLastSection(False)
        self.tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column, width in enumerate((86, 70, 42), 1):
            self.tree.setColumnWidth(column, width)
        self.tree.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tree.itemClicked.connect(self._click)
        fill(self, row(self.search, self.only, self.sort), self.tree)
        self._settle = QTimer(self, interval=SETTLE_MS, singleShot=True)
        self._settle.timeout.connect(self._resort)
        desk.catalogue.changed.connect(self._rebuild)
        desk.catalogue.item_changed.connect(self._update)
        desk.overlay_changed.connect(self._follow_finding)
        selection.changed.connect(self._follow)

    def _listed(self) -> dict[str, list[str]]:
        """By patient, who comes as early as their first slide."""
        finding, words = self.desk.finding, self.search.text().casefold()
        rank, wanted = ORDERS[self.sort.currentText()], FILTERS[self.only.currentText()]
        patients = defaultdict(list)
        for item in sorted(self.desk.catalogue.items.values(), key=lambda i: rank(i, finding)):
            text = " ".join([item.entry.name, *item.details.values()]).casefold()
            if words in text and wanted(item.sections(finding)):
                patients[item.details.get("patient", "")].append(item.entry.fingerprint)
        return patients

    def _follow_finding(self) -> None:
        if self._finding != self.desk.finding:
            self._rebuild()

    def _resort(self) -> None:
        if [key for keys in self._listed().values() for key in keys] != self.order:
            self._rebuild()

    def _rebuild(self, *_: object) -> None:
        self.tree.clear()
        self._finding, self._rows = self.desk.finding, {}
        for patient, keys in self._listed().items():
            parent = self.tree.invisibleRootItem()
            if patient:
                parent = QTreeWidgetItem(parent, [patient])
                parent.setExpanded(True)
            for key in keys:
                self._rows[key] = QTreeWidgetItem(parent)
                self._fill_slide(key)
            if patient:
                self._fill_patient(parent)
        self.order = list(self._rows)
        self._follow()

    def _update(self, key: str) -> None:
        if line := self._rows.get(key):
            self._fill_slide(key)
            if patient := line.parent():
                self._fill_patient(patient)
        if not self._settle.isActive():
            self._settle.start()

    def _fill_slide(self, key: str) -> None:
        line, item = self._rows[key], self.desk.catalogue.items[key]
        sections = item.sections(self._finding)
        name = " · ".join(filter(None, [item.details.get("site"), item.entry.name]))
        flags = item.summary.flags if item.summary else {}
        _write(line, name, sections, item.rating(self._finding))
        _flag(line, " ".join(flags.values()))
        line.setData(0, PLACE, (key, 0))
        if line.childCount() != len(sections):
            line.takeChildren()
            line.addChildren([QTreeWidgetItem() for _ in sections])
        for number, (child, section) in enumerate(zip(_children(line), sections, strict=True), 1):
            _write(child, f"Section {number}", [section], section.call)
            _flag(child, flags.get(number, ""))
            child.setText(1, section.model.call if section.model else "")
            child.setData(0, PLACE, (key, number))

    def _fill_patient(self, line: QTreeWidgetItem) -> None:
        keys = [child.data(0, PLACE)[0] for child in _children(line)]
        items = [self.desk.catalogue.items[key] for key in keys]
        sections = [section for item in items for section in item.sections(self._finding)]
        rated = reviewed_call(item.rating(self._finding) for item in items)
        _write(line, line.text(0), sections, rated)

    def _click(self, line: QTreeWidgetItem) -> None:
        self.chosen.emit(*(line.data(0, PLACE) or _children(line)[0].data(0, PLACE)))

    def _follow(self) -> None:
        if self.desk.slide and (line := self._rows.get(self.desk.slide.fingerprint)):
            section = self.selection.section
            line.setExpanded(line.childCount() > 1)
            self.tree.setCurrentItem(
                (section and line.isExpanded() and line.child(section - 1)) or line
            )


def _flag(line: QTreeWidgetItem, why: str) -> None:
    if why:
        line.setText(0, f"⚠ {line.text(0)}")
        line.setToolTip(0, line.toolTip(0) + plain(why))


def _children(line: QTreeWidgetItem) -> list[QTreeWidgetItem]:
    return list(filter(None, map(line.child, range(line.childCount()))))


def _write(line: QTreeWidgetItem, name: str, sections: list[Reviewed], rated: str) -> None:
    done = f"{sum(bool(section.call) for section in sections)}/{len(sections)}" if sections else ""
    for column, text in enumerate([name, model_call(sections), rated, done]):
        line.setText(column, text)
        positive = column and text.startswith((YES, UNFAMILIAR))
        line.setData(column, Qt.ItemDataRole.ForegroundRole, QColor(POSITIVE) if positive else None)
    line.setToolTip(0, plain(name))
