"""Heat that follows each rating: a refit on stored embeddings, and Grad-CAM for what is in view."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING

from qtpy.QtCore import QTimer, Signal
from qtpy.QtWidgets import QFileDialog, QWidget

from napari_ibd.core.errors import IbdError
from napari_ibd.core.values import Progress
from napari_ibd.gui.canvas.camera import Box, Camera
from napari_ibd.gui.controls import button, fill, label, row
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.jobs import Job
from napari_ibd.inference.scores import Scores
from napari_ibd.reports.overlay import Kind
from napari_ibd.slides.slide import Slide
from napari_ibd.study.study import Study

if TYPE_CHECKING:
    from napari_ibd.training.teaching.teacher import Teacher

AT_REST_MS = 250
REDRAW_EVERY_S = 0.5
DRAWING_S = 0.15
"""Left to the window for the new heat, before the fit is judged."""
EXPLAINING = "Grad-CAM"


class _Lesson:
    """The teacher of one finding. Jobs take turns with it, in their own threads."""

    def __init__(self, study: Study, finding: str, folders: Sequence[Path]) -> None:
        self.study, self.finding, self.folders = study, finding, folders
        self.turn = Lock()
        self.changed: list[str | None] = [None]
        """Slides whose ratings the fit has yet to see; None for all."""
        self._teacher: Teacher | None = None
        self._embedded: object = None

    def teacher(self, slide: Slide, job: Job) -> Teacher:
        """Up to date for this slide. Call it only while holding `turn`."""
        from napari_ibd.models.model import load_model
        from napari_ibd.training.teaching.teacher import Teacher

        if not self._teacher:
            bases = (m for m in map(load_model, self.folders) if self.finding in m.findings)
            self._teacher = Teacher(self.study, self.finding, next(bases, None))
        if self._embedded != (state := (slide, self.study.edits(slide.fingerprint))):
            self._teacher.embed(slide, job)
            self._embedded = state
        while self.changed:
            self._teacher.refit(self.changed[0], job)
            del self.changed[0]
        return self._teacher


class Teaching(QWidget):
    proposed = Signal(int)
    saved = Signal(Path)

    def __init__(self, desk: Desk, camera: Camera, folders: Callable[[], Sequence[Path]]) -> None:
        super().__init__()
        self.desk, self.camera, self.folders = desk, camera, folders
        self._lesson: _Lesson | None = None
        self._scores: Scores | None = None
        self.toggle = button(
            "Teach",
            "Learn this finding from the patches that you rate, or correct its model by them",
            desk.slot(self._toggle),
        )
        self.toggle.setCheckable(True)
        self.next = button(
            "Propose", "Go to the most useful patch to rate (P)", desk.slot(self.propose)
        )
        self.save = button("Save model…", "As a model for any slide", desk.slot(self._ask_where))
        self.status = label(wrap=True)
        fill(self, row(self.toggle, self.next, self.save), self.status)
        self._rest = QTimer(self, interval=AT_REST_MS, singleShot=True)
        self._rest.timeout.connect(self._explain)
        camera.moved.connect(self._wait)
        desk.leaving.connect(self.stop)
        desk.slide_changed.connect(self._learn)
        desk.stored.connect(self._follow_ratings)
        desk.overlay_changed.connect(self._follow_overlay)
        self.stop()

    def stop(self) -> None:
        self._lesson = self._scores = None
        for name in ("Teaching", EXPLAINING):
            self.desk.jobs.cancel(name)
        self._show("")
        self.desk.teach(None)

    def propose(self) -> None:
        def go(number: int | None) -> None:
            if number is None:
                raise IbdError("Every patch of this slide is rated. Go on to another slide.")
            self.proposed.emit(number)

        self._ask("Choosing a patch", lambda teacher, slide, _: teacher.propose(slide), go)

    def save_as(self, folder: Path) -> None:
        def done(_: None) -> None:
            self.desk.told.emit(f"Saved the model in {folder}.")
            self.saved.emit(folder)

        self._ask("Saving the model", lambda teacher, _, job: teacher.model(job).save(folder), done)

    def _ask_where(self) -> None:
        suggested = self.desk.opened()[0].folder / self.desk.finding
        if folder := QFileDialog.getSaveFileName(self, "The model's folder", str(suggested))[0]:
            self.save_as(Path(folder))

    def _toggle(self) -> None:
        if self._lesson or not self.desk.result:
            self.stop()
            if not self.desk.result:
                raise IbdError("Analyse the slide first, with or without a model.")
            return
        self._lesson = _Lesson(self.desk.opened()[0], self.desk.finding, self.folders())
        self._show("Getting to know this slide's patches…")
        self.desk.choose(kind=Kind.PROBABILITY)
        self._learn()

    def _follow_overlay(self) -> None:
        if self._lesson and self._lesson.finding != self.desk.finding:
            self.stop()
        self._wait()

    def _follow_ratings(self, slides: set[str]) -> None:
        if self._lesson:
            self._lesson.changed += slides & self.desk.catalogue.items.keys()
            self._learn()

    def _learn(self) -> None:
        def learn(teacher: Teacher, slide: Slide, job: Job) -> str:
            yes, no = teacher.counts
            job.post(self._deliver, slide, teacher.scores(slide) if teacher.ready else None)
            job.stop.wait(DRAWING_S)
            job.check()
            advice = "Rate a few patches that have it, and a few that do not."
            for why in teacher.missed.values():
                job.post(self.desk.complained.emit, why)
            return f"{yes} yes, {no} no. {teacher.quality() if teacher.ready else advice}"

        self._scores = None
        if self._lesson and self.desk.slide:
            self._ask("Teaching", learn, self._show)

    def _deliver(self, slide: Slide, scores: Scores | None) -> None:
        if slide is self.desk.slide:
            self._scores = scores
            self.desk.teach(scores)
            self._wait()

    def _wait(self) -> None:
        if self._lesson:
            self._rest.start()

    def _explain(self) -> None:
        scores, view = self._scores, self.camera.view
        if scores and self.desk.kind in (Kind.CAM_FOR, Kind.CAM_AGAINST):
            self._ask(EXPLAINING, partial(self._fill_cam, scores, view))

    def _fill_cam(self, scores: Scores, box: Box, teacher: Teacher, slide: Slide, job: Job) -> None:
        drawn = monotonic()

        def progress(step: Progress) -> None:
            nonlocal drawn
            job(step)
            if step.done == step.total or monotonic() - drawn > REDRAW_EVERY_S:
                drawn = monotonic()
                job.post(self._redraw, scores)

        teacher.explain(slide, scores, box, progress)

    def _redraw(self, scores: Scores) -> None:
        if scores is self._scores:
            self.desk.teach(scores)

    def _ask[T](
        self,
        name: str,
        work: Callable[[Teacher, Slide, Job], T],
        then: Callable[[T], object] | None = None,
    ) -> None:
        if not (lesson := self._lesson):
            raise IbdError("Press Teach first.")
        slide = self.desk.opened()[1]

        def in_turn(job: Job) -> T:
            with lesson.turn:
                job.check()
                return work(lesson.teacher(slide, job), slide, job)

        self.desk.jobs.cancel(EXPLAINING)
        self.desk.jobs.start(name, in_turn, then)

    def _show(self, status: str) -> None:
        self.status.setText(status)
        self.status.setVisible(bool(status))
        self.toggle.setChecked(self._lesson is not None)
        self.toggle.setText("Stop teaching" if self._lesson else "Teach")
        for widget in (self.next, self.save):
            widget.setEnabled(self._lesson is not None)
