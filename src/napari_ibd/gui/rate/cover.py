"""The page before and between sittings, which is as blind as the round itself."""

import re
from contextlib import suppress
from pathlib import Path

from platformdirs import user_documents_path
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFileDialog, QLineEdit, QWidget

from napari_ibd.core.errors import IbdError
from napari_ibd.gui.controls import button, column, fill, label, row
from napari_ibd.gui.desk import Desk
from napari_ibd.review.rounds.pack import Pack
from napari_ibd.review.rounds.sitting import Blinded, Sitting

PAUSE = "You can close the window at any time. Open the {} again to resume."
LEAVING = "Leaving shows the study, with its slides' names and calls. Rate everything first."
NOT_BLIND = (
    "You have reviewed or adjudicated the slides of {} of these. "
    "Your answers on those are kept, but not as blind."
)


class Cover(QWidget):
    started = Signal(Sitting)
    left = Signal()

    blinded: Blinded

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self.title, self.caution = label(wrap=True, bold=True), label(wrap=True, bold=True)
        self.state, self.advice, self.leaving = (label(wrap=True) for _ in range(3))
        self.name = QLineEdit(maxLength=60)
        self.name.setToolTip("Your answers carry it, and resume by it")
        self.name.textEdited.connect(self.update_state)
        self.name.returnPressed.connect(desk.slot(self._start))
        self.start = button("Start", "Show the first that is not done", desk.slot(self._start))
        self.finish = button("Finish…", "Write the file to send back", desk.slot(self._finish))
        leave = button("Leave the round", "Your answers are kept", self.left.emit)
        top = self.title, row(label("Your name"), self.name), self.state, self.caution
        ways = self.start, self.finish, self.advice, None, self.leaving, leave
        fill(self, column(*top, *ways, spacing=10))

    def open(self, blinded: Blinded) -> None:
        self.blinded, packed = blinded, isinstance(blinded, Pack)
        self.title.setText(f"Blind round: {blinded.form.title}")
        self.advice.setText(PAUSE.format("pack" if packed else "study"))
        self.finish.setVisible(packed)
        self.name.setText(self.desk.rater)
        self.name.setFocus()
        self.name.selectAll()  # It may be that of whoever sat here before.
        self.update_state()

    def update_state(self, *_: object) -> None:
        count, done, seen = len(self.blinded.showings), 0, 0
        with suppress(IbdError):  # Start says what is wrong.
            sitting = self._sitting()
            done, seen = sitting.done, self.blinded.not_blind(sitting.rater)
        packed, over = isinstance(self.blinded, Pack), done == count
        thanks = " Finish writes the file to send back." if packed else " Thank you."
        self.state.setText(f"{done} of {count} done.{thanks * over}")
        self.caution.setText(NOT_BLIND.format(seen))
        self.caution.setVisible(seen > 0 and not over)
        self.leaving.setText(LEAVING * (not packed and not over))
        self.start.setText("Look through them again" if over else "Resume" if done else "Start")
        for own in (self.start, self.finish):
            own.setObjectName("main" * (own is (self.finish if packed and over else self.start)))
            own.setStyleSheet("")  # Or Qt would not notice.

    def _sitting(self) -> Sitting:
        return Sitting(self.blinded, self.name.text())

    def _start(self) -> None:
        self.started.emit(self._sitting())

    def _finish(self) -> None:
        assert isinstance(self.blinded, Pack)
        sitting = self._sitting()
        self.blinded.answers_to_send(sitting.rater)  # Before asking where to put them.
        name = f"answers-{re.sub(r'\W+', '-', sitting.rater)}.json"
        offered = str(user_documents_path() / name)
        if path := QFileDialog.getSaveFileName(self, "The file to send back", offered)[0]:
            self.blinded.finish(sitting.rater, path)
            share = f"{sitting.done} of {len(sitting.order)}"
            self.desk.told.emit(f"Send back {Path(path).name}, which has {share} done.")
