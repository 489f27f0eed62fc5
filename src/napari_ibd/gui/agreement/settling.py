"""Stepping through the disagreements, with the tissue in view, to record a consensus."""

from functools import partial

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QGridLayout, QWidget

from napari_ibd.core.words import counted
from napari_ibd.gui.canvas.camera import Camera
from napari_ibd.gui.controls import button, column, fill, label, plain, row, tool
from napari_ibd.gui.desk import Desk
from napari_ibd.review.adjudication import Disagreement, disagreements, record_consensus
from napari_ibd.review.forms.form import Answer
from napari_ibd.review.history import History

CHOICES_A_ROW = 3


class Settling(QWidget):
    pointed = Signal(object)
    """The outline of what is being settled, in level-0 pixels, or None."""

    def __init__(self, desk: Desk, camera: Camera) -> None:
        super().__init__()
        self.desk, self.camera = desk, camera
        self.found: list[Disagreement] = []
        self.index: int | None = None
        self.progress, self.question = label(bold=True), label(wrap=True)
        self.answers, self.choices = label(wrap=True, bold=True), QWidget()
        self._grid = QGridLayout(self.choices)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self.start = button("Settle them", "Go to the first open one", desk.slot(self._go_on))
        self.steps = row(
            tool("Previous", "The disagreement before", desk.slot(partial(self._step, -1))),
            tool("Next", "The disagreement after", desk.slot(partial(self._step, 1))),
            tool("Undo", "Undo your last edit", desk.slot(self._undo)),
        )
        self.current = column(self.question, self.answers, self.choices, spacing=3)
        fill(self, row(self.progress, None, self.start, self.steps), self.current)
        desk.slide_changed.connect(self.leave)
        self._show()

    @property
    def shown(self) -> Disagreement | None:
        return None if self.index is None else self.found[self.index]

    def reload(self) -> None:
        shown, study = self.shown, self.desk.study
        self.found = disagreements(study) if study else []
        places = {(own.item, own.finding): place for place, own in enumerate(self.found)}
        self.index = places.get((shown.item, shown.finding)) if shown else None
        if shown and not self.shown:
            self.pointed.emit(None)
        self._show()

    def clear(self) -> None:
        self.leave()
        self.found = []
        self.question.clear()
        self.answers.clear()
        self._show()

    def leave(self) -> None:
        """No answer can be given with other tissue in view."""
        if self.shown:
            self.pointed.emit(None)
        self.index = None
        self._show()

    def _step(self, by: int) -> None:
        self._go((self.index or 0) + by)

    def _go_on(self) -> None:
        here = self.index or 0
        ahead = [*range(here, len(self.found)), *range(here)]
        self._go(next((place for place in ahead if self.found[place].consensus is None), here))

    def _go(self, index: int) -> None:
        index %= len(self.found)
        item, before = self.found[index].item, self.shown
        try:
            self.desk.show(item.slide)
            if not before or before.item != item:
                self.camera.fit(item.polygon.bounds)
        finally:  # Even where its slide is missing, or there would be no way past it.
            self.index = index
            self._show()

    def _record(self, value: Answer) -> None:
        assert self.shown
        record_consensus(self.desk.opened()[0], self.shown, value, self.desk.rater)
        self.desk.sync()
        self.reload()
        self._go_on()

    def _undo(self) -> None:
        study, author = self.desk.opened()[0], self.desk.rater
        undone = History(study.journal, author).undo() if author else None
        self.desk.sync()
        self.desk.told.emit(undone or "There is nothing of yours to undo.")

    def _show(self) -> None:
        shown, count = self.shown, len(self.found)
        left = sum(own.consensus is None for own in self.found)
        place = (
            counted(count, "disagreement") if self.index is None else f"{self.index + 1} of {count}"
        )
        self.progress.setText(f"{place}, {left} open" if count else "")
        self.start.setVisible(bool(count) and not shown)
        self.steps.setVisible(bool(shown))
        self.current.setVisible(bool(shown))
        in_view = shown and self.desk.slide and self.desk.slide.fingerprint == shown.item.slide
        self.choices.setEnabled(bool(in_view))
        if shown and in_view:
            self.pointed.emit(shown.item.polygon)
        if shown and (study := self.desk.study):
            name = study.register.get(shown.item.slide).name
            self.question.setText(f"{shown.question.title}, on this {shown.item.scope} of {name}")
            self.question.setToolTip(plain(shown.question.definition))
            self.answers.setText(
                ";  ".join(f"{r.rater}: {shown.label(r.value)}" for r in shown.ratings)
            )
            self._offer(shown)

    def _offer(self, shown: Disagreement) -> None:
        while item := self._grid.takeAt(0):
            if old := item.widget():
                old.hide()
                old.deleteLater()
        for place, choice in enumerate(shown.question.choices):
            text = "✓ " * (choice.value == shown.consensus) + choice.label.replace("&", "&&")
            tip = plain(f"Record this as the consensus. {choice.definition}")
            widget = button(text, tip, self.desk.slot(partial(self._record, choice.value)))
            self._grid.addWidget(widget, *divmod(place, CHOICES_A_ROW))
