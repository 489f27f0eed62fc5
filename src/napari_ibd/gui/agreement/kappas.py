"""The kappas of the open study, with all that is known of the chosen one."""

from html import escape

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QHeaderView,
    QSplitter,
    QTextBrowser,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from napari_ibd.core.errors import IbdError
from napari_ibd.evaluation.agreement import Agreement
from napari_ibd.gui.controls import combo, fill, label, plain, row
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.jobs import Job
from napari_ibd.review.agreement import Rated
from napari_ibd.review.rounds.round import rounds_of

MEASURING = "Measuring agreement"
NOTHING_YET = "Kappa appears here once two people have rated the same items in a round."
AGAINST = {"Raters only": [], "With labels": ["labels"], "With model": ["model"]}
WEIGHTS = {"No weights": None, "Linear": "linear", "Quadratic": "quadratic"}


class Kappas(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self.entries: list[Agreement] = []
        self.against = combo("Who else counts as a rater", self.measure, *AGAINST)
        self.weights = combo(
            "Weights give credit for a near miss in grades", self.measure, *WEIGHTS
        )
        self.round = combo("Which round counts", self.measure)
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setHeaderLabels(["Finding", "Raters", "Kappa"])
        self.table.setToolTip("From blind ratings. Choose a row for its interval and counts")
        self.table.header().setStretchLastSection(False)
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.header().setSectionResizeMode(2, QHeaderView.ResizeMode.ResizeToContents)
        self.table.currentItemChanged.connect(self._describe)
        self.details = QTextBrowser()
        self.details.setToolTip("The chosen kappa in full")
        both = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        for widget in (self.table, self.details):
            widget.setMinimumHeight(48)
            both.addWidget(widget)
        fill(self, row(label("Agreement", bold=True), self.against, self.weights), self.round, both)
        self.clear()

    def clear(self) -> None:
        self.desk.jobs.cancel(MEASURING)
        self.round.clear()
        self._show([], NOTHING_YET)

    def measure(self, *_: object) -> None:
        if not (study := self.desk.study):
            return
        weights, against = WEIGHTS[self.weights.currentText()], AGAINST[self.against.currentText()]
        name = self._chosen_round(list(rounds_of(study)))

        def work(job: Job) -> None:
            try:
                entries = Rated(study, name).agreement(weights, (), against, fleiss=True)
            except IbdError as error:
                job.post(self._show, [], f"No kappa: {error}")
            else:
                job.post(self._show, entries, NOTHING_YET)

        self.desk.jobs.start(MEASURING, work, quiet=True)

    def _chosen_round(self, names: list[str]) -> str | None:
        chosen = self.round.currentText()
        self.round.clear()
        self.round.addItems(["All rounds", *names])
        self.round.setCurrentText(chosen)
        self.round.setVisible(len(names) > 1)
        return self.round.currentText() if self.round.currentIndex() else None

    def _show(self, entries: list[Agreement], otherwise: str) -> None:
        chosen = self.table.currentIndex().row()
        self.table.clear()
        self.table.setVisible(bool(entries))
        self.entries = entries
        self.details.setPlainText(otherwise)
        for entry in entries:
            figure = "undefined" if entry.kappa is None else f"{entry.kappa:.2f} {entry.band}"
            item = QTreeWidgetItem(self.table, [entry.finding, entry.who, figure])
            for column in range(2):
                item.setToolTip(column, plain(item.text(column)))
        if first := self.table.topLevelItem(max(min(chosen, len(entries) - 1), 0)):
            self.table.setCurrentItem(first)

    def _describe(self, item: QTreeWidgetItem | None) -> None:
        if item:
            entry = self.entries[self.table.indexOfTopLevelItem(item)]
            lines = "<br>".join(map(escape, entry.lines()))
            self.details.setHtml(f"<b>{escape(entry.verdict)}</b><br>{lines}{_confusion(entry)}")


def _confusion(entry: Agreement) -> str:
    if not entry.confusion:
        return ""
    rows: list[list[object]] = [[" \\ ".join(entry.raters), *entry.values]]
    rows += [[value, *counts] for value, counts in zip(entry.values, entry.confusion, strict=True)]
    cells = ("".join(f"<td align=right>{escape(str(cell))}</td>" for cell in own) for own in rows)
    return f"<table cellpadding=2 cellspacing=2><tr>{'</tr><tr>'.join(cells)}</tr></table>"
