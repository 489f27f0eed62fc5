"""The Rate tab outside a round: draw one, enter it, pack it, and see the agreement."""

from functools import partial
from pathlib import Path

from platformdirs import user_documents_path
from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QFileDialog, QMessageBox, QScrollArea, QVBoxLayout, QWidget
from rich.filesize import decimal

from napari_ibd.core.errors import IbdError
from napari_ibd.gui.controls import Fold, button, column, combo, label, row
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.jobs import Job
from napari_ibd.gui.rate.drawing import Drawing
from napari_ibd.review.rounds.draw import new_round
from napari_ibd.review.rounds.pack import Pack
from napari_ibd.review.rounds.packing import Packed, pack_round, pack_size
from napari_ibd.review.rounds.progress import list_rounds, progress_in_words
from napari_ibd.review.rounds.round import Round
from napari_ibd.study.study import Study

NO_STUDY = "To rate blind, open a study or drop a pack on this window."
SEND = "Send the whole folder, and drop the answers that come back on this window."
NO_ROUND = "A round shows tissue under codes, with no names or calls, to raters here or elsewhere."


class Lobby(QScrollArea):
    entered = Signal(str)
    """A round's name."""
    brought = Signal(Pack)

    def __init__(self, desk: Desk, agreement: QWidget) -> None:
        super().__init__(widgetResizable=True)
        self.desk, self.drawing, self.agreement = desk, Drawing(), agreement
        self.rounds = combo("The round to rate or to pack", desk.slot(self.refresh))
        self.summary = label(NO_STUDY, wrap=True)
        rate = button(
            "Rate blind",
            "Closes the study for as long as you rate",
            lambda: self.entered.emit(self.rounds.currentText()),
        )
        rate.setObjectName("main")
        pack = button("Pack…", "A folder for a rater elsewhere", desk.slot(self._size_pack))
        self.ways = row(self.rounds, rate, pack)
        self.open_pack = button("Open a pack…", "A folder sent to you", desk.slot(self._open_pack))
        draw = button("Draw the round", "It is kept in the study", desk.slot(self._draw))
        self.new = Fold("New round", column(self.drawing.native, draw))
        content = QWidget()
        layout = QVBoxLayout(content)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.ways, self.summary, self.open_pack, self.new):
            layout.addWidget(widget)
        layout.addWidget(agreement, stretch=1)
        layout.addStretch()
        self.setWidget(content)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        desk.study_changed.connect(desk.slot(self.refresh))
        desk.stored.connect(desk.slot(lambda: self.refresh() if self.isVisible() else None))
        self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self.desk.slot(self.refresh)()

    def refresh(self, chosen: str = "") -> None:
        study, chosen = self.desk.study, chosen or self.rounds.currentText()
        rounds = {own["name"]: own for own in list_rounds(study)} if study else {}
        self.rounds.clear()
        self.rounds.addItems(list(rounds)[::-1])
        self.rounds.setCurrentText(chosen)
        self.summary.setText(NO_ROUND if study else NO_STUDY)
        if own := rounds.get(self.rounds.currentText()):
            self.summary.setText(f"Form: {own['form']}. {own['sampling']} {progress_in_words(own)}")
        self.ways.setVisible(bool(rounds))
        self.agreement.setVisible(any(own["done"] for own in rounds.values()))
        self.open_pack.setVisible(study is None)
        self.new.setVisible(study is not None)
        self.new.open(not rounds)
        self.drawing.offer(self.desk.findings)

    def _open_pack(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "The pack's folder"):
            self.brought.emit(Pack(folder))

    def _study(self) -> Study:
        if not self.desk.study:
            raise IbdError(NO_STUDY)
        return self.desk.study

    def _draw(self) -> None:
        def show(drawn: Round) -> None:
            self.desk.sync()
            self.refresh(drawn.name)

        study = self._study()
        if how := self.drawing.choices():
            self.desk.jobs.start("Drawing", lambda job: new_round(study, **how, progress=job), show)

    def _size_pack(self) -> None:
        study, name = self._study(), self.rounds.currentText()
        ask = partial(self._ask_where, study, name)
        self.desk.jobs.start("Sizing the pack", partial(pack_size, study, name), ask)

    def _ask_where(self, study: Study, name: str, size: int) -> None:
        question = f"The pack will take about {decimal(size)}. Write it?"
        if QMessageBox.question(self, "Pack", question) != QMessageBox.StandardButton.Yes:
            return
        offered = str(user_documents_path() / "pack")
        if out := QFileDialog.getSaveFileName(self, "The pack's new folder", offered)[0]:

            def write(job: Job) -> Packed:
                return pack_round(study, Path(out), name, job)

            self.desk.jobs.start("Packing", write, self._tell)

    def _tell(self, packed: Packed) -> None:
        wrote = f"Wrote {decimal(packed.size)} to {packed.folder}."
        self.desk.told.emit(" ".join([wrote, SEND, *packed.notes]))
