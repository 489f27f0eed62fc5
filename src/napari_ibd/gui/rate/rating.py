"""The page beside the tissue: its code and site, the form, and the way on."""

from functools import partial

from qtpy.QtCore import QEvent, QTimer, Signal
from qtpy.QtWidgets import QProgressBar, QWidget

from napari_ibd.gui.canvas.camera import Camera
from napari_ibd.gui.controls import button, fill, label, row, tool
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.jobs import Job
from napari_ibd.gui.rate.questions import KEYS, Questions
from napari_ibd.gui.rate.tour import Tour
from napari_ibd.gui.review.keys import bind
from napari_ibd.review.forms.form import Answer
from napari_ibd.review.rounds.cutout import CutOut
from napari_ibd.review.rounds.sitting import Sitting

JOB = "Loading the tissue"
HINT = "Up, Down: question · F: fit · Answers are saved at once"
DAMAGED = "Part of this image could not be read, and shows as glass."
LOOK_FOR_DAMAGE_MS = 500


class RatingPage(QWidget):
    stopped = Signal()
    moved_on = Signal()
    """Earlier complaints no longer hold."""

    sitting: Sitting
    tour: Tour | None = None
    """There is one while tissue is in view."""

    def __init__(self, desk: Desk, camera: Camera) -> None:
        super().__init__()
        self.desk, self.camera = desk, camera
        self.code, self.site, self.totals = label(bold=True), label(wrap=True), label(wrap=True)
        self.bar = QProgressBar()
        self.bar.setToolTip("How many have every question answered")
        self.fragment = tool("", "Show the next fragment. With Shift, back", partial(self._turn, 1))
        self.questions = Questions(self._answer)
        self.back = button("Back (K)", "The one before", self._go_back)
        self.next = button("", "Those that you skip come again at the end", self._go_on)
        self.stop = button("Stop (Esc)", "Put the tissue away. You can resume.", self._stop)
        self.damage = label(DAMAGED, wrap=True, bold=True)
        ways = row(self.back, self.next, self.stop, spacing=3)
        top = row(self.code, self.bar), row(self.site, self.fragment), self.damage
        fill(self, *top, self.questions, self.totals, ways, label(HINT, wrap=True))
        keys = {key: partial(self.questions.press, value) for key, value in KEYS.items()}
        keys |= {"Up": partial(self.questions.step, -1), "Down": partial(self.questions.step, 1)}
        bind(self, keys | dict.fromkeys(("J", "S", "Return", "Enter"), self._go_on))
        bind(self, {"K": self._go_back, "Esc": self._stop, "F": camera.fit_slide})
        bind(self, {"Space": partial(self._turn, 1), "Shift+Space": partial(self._turn, -1)})
        # A tile is found to be lost only when the rater comes close enough to need it.
        self._watch = QTimer(self, interval=LOOK_FOR_DAMAGE_MS)
        self._watch.timeout.connect(self._show_damage)

    def begin(self, sitting: Sitting) -> None:
        self.sitting = sitting
        self.questions.ask(sitting.form)
        self.setFocus()
        self._watch.start()
        self._go(sitting.place)

    def event(self, event: QEvent) -> bool:
        """Time in another window is not time spent rating."""
        if event.type() == QEvent.Type.WindowActivate and self.tour:
            self.sitting.look()
        elif event.type() == QEvent.Type.WindowDeactivate and self.tour:
            self.sitting.look_away()
        return super().event(event)

    def _go(self, place: int) -> None:
        """Nothing can be answered until its own tissue is in view."""
        self._put_away()
        self.sitting.go(place)
        blinded, code = self.sitting.blinded, self.sitting.showing.code

        def load(job: Job) -> None:
            cut = blinded.cut_out(code)
            cut.pyramid[-1][:]
            job.post(self._show, cut, Tour(cut, self.camera))

        self._update(0)
        self.desk.jobs.start(JOB, load)

    def _show(self, cut: CutOut, tour: Tour) -> None:
        self.desk.show_cut_out(cut)
        self.tour = tour
        self.fragment.setVisible(len(tour.stops) > 2)
        self._turn(0)
        self.questions.setEnabled(True)
        self.sitting.look()

    def _put_away(self) -> None:
        self.moved_on.emit()
        self.desk.jobs.cancel(JOB)
        self.desk.show_cut_out(None)
        self.tour = None
        self.sitting.look_away()
        self.questions.setEnabled(False)
        self._show_damage()

    def _turn(self, by: int) -> None:
        if tour := self.tour:
            tour.go(tour.place + by)
            self.fragment.setText(f"{tour.words} (Space)")

    def _answer(self, question: str, value: Answer) -> None:
        if self.tour:
            with self.desk.noticing():
                self.sitting.answer(question, value)
                self.moved_on.emit()
            self._update(self.questions.current)

    def _go_back(self) -> None:
        if self.sitting.place:
            self._go(self.sitting.place - 1)

    def _go_on(self) -> None:
        if (place := self.sitting.following()) is None:
            self._stop()
        else:
            self._go(place)

    def _stop(self) -> None:
        self._put_away()
        self._watch.stop()
        self.stopped.emit()

    def _update(self, question: int) -> None:
        sitting, count = self.sitting, len(self.sitting.order)
        self.code.setText(f"{sitting.showing.code} · {sitting.place + 1} of {count}")
        self.site.setText(f"Site: {sitting.showing.site or 'not given'}")
        self.bar.setRange(0, count)
        self.bar.setValue(sitting.done)
        self.bar.setFormat("%v done")
        self.questions.show_answers(sitting.answers, question)
        totals = sitting.form.totals(sitting.answers)
        known = [own for own in sitting.form.derived if own.name in totals]
        self.totals.setText(" · ".join(f"{t.title}: {t.grade(totals[t.name])}" for t in known))
        self.totals.setVisible(bool(known))
        self.back.setEnabled(sitting.place > 0)
        complete = sitting.place not in sitting.open_places()
        self.next.setText("Next (Enter)" if complete else "Skip (S)")
        self.next.setStyleSheet("background: #0b6fb8; color: white" * complete)

    def _show_damage(self) -> None:
        self.damage.setVisible(bool(self.desk.slide and self.desk.slide.damaged_tiles))
