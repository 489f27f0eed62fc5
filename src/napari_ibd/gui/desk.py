"""What is open in the window. Widgets and layers follow its signals, and never each other."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from qtpy.QtCore import QObject, QTimer, Signal

from napari_ibd.core.errors import IbdError, MissingSlideError
from napari_ibd.gui.catalogue import Catalogue
from napari_ibd.gui.jobs import Job, Jobs
from napari_ibd.gui.preferences import preferences
from napari_ibd.inference.result import Result
from napari_ibd.inference.scores import Scores
from napari_ibd.reports.overlay import Kind, Overlay
from napari_ibd.review.corrections import findings_of
from napari_ibd.review.sheet import Sheet
from napari_ibd.slides.slide import Slide
from napari_ibd.study.ratings import Rating, restored
from napari_ibd.study.study import Study

LOOK_FOR_NEWS_MS = 2000
MAKING_LEVELS = "Making levels"
PREPARING = "Loading the next slide"


class Desk(QObject):
    leaving = Signal()
    """The study is about to be closed."""
    study_changed = Signal()
    slide_changed = Signal()
    levels_made = Signal()
    """The slide in view is no longer slow to show."""
    result_changed = Signal()
    sheet_changed = Signal()
    """The result or the ratings of the slide in view."""
    stored = Signal(set)
    """These slides have other results or ratings than before."""
    overlay_changed = Signal()
    complained = Signal(str)
    slide_missing = Signal()
    told = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.jobs = Jobs()
        self.jobs.failed.connect(self.complained)
        self.catalogue = Catalogue(self.jobs)
        self.study: Study | None = None
        self.slide: Slide | None = None
        self.result: Result | None = None
        self.sheet: Sheet | None = None
        self.unfinished = False
        """The result is still being filled, so its calls mean nothing yet."""
        self.rater = str(preferences().value("rater", ""))
        self.finding, self.kind = "", Kind.CAM_FOR
        self._own_findings: list[str] = []
        self._untaught: Result | None = None
        self._taught: Scores | None = None
        self._ratings: list[Rating] = []
        self._ready: dict[str, tuple[Slide, Result | None]] = {}
        self._stamp = 0
        self._watch = QTimer(self, interval=LOOK_FOR_NEWS_MS)
        self._watch.timeout.connect(self._look_for_news)
        self._watch.start()

    @property
    def findings(self) -> list[str]:
        known = [*(self.sheet.findings if self.sheet else ()), *self._own_findings, self.finding]
        return list(dict.fromkeys(filter(None, known)))

    @property
    def overlay(self) -> Overlay:
        """The chosen one, or the nearest that this slide's result has."""
        result, finding = self.result, self.finding
        if not result or finding not in result.findings or self.kind is Kind.CELLULARITY:
            return Overlay(Kind.CELLULARITY, finding)
        return Overlay(self.kind if result.has_cam(finding) else Kind.PROBABILITY, finding)

    def opened(self) -> tuple[Study, Slide]:
        if not self.study or not self.slide:
            raise IbdError("No slide is open. Drop one on the window.")
        return self.study, self.slide

    @contextmanager
    def noticing(self) -> Iterator[None]:
        """Turns bad input into a notice."""
        try:
            yield
        except IbdError as error:
            self.complained.emit(str(error))
            if isinstance(error, MissingSlideError):
                self.slide_missing.emit()

    def slot(self, action: Callable[[], object]) -> Callable[..., None]:
        """`action` for any signal, with bad input as a notice."""

        def run(*_: object) -> None:
            with self.noticing():
                action()

        return run

    def use(self, study: Study | None) -> None:
        if self.study and study and self.study.folder == study.folder:
            return
        self.leaving.emit()
        self.jobs.cancel_all()
        self.study, self.finding = study, ""
        self.catalogue.reset()
        self._put(None, None)
        self.catalogue.changed.emit()
        self.sync()
        self.study_changed.emit()

    def show(self, slide: str) -> None:
        """Put the slide with this fingerprint in view, with its stored result."""
        assert self.study is not None
        if self.slide and self.slide.fingerprint == slide:
            return
        opened, result = self._ready.pop(slide, None) or (None, None)
        if not opened:
            opened = self.study.register.get(slide).open()
            with self.noticing():
                result = self.study.result(slide)
        self._put(opened, result)

    def show_cut_out(self, cut_out: Slide | None) -> None:
        """In a blind round, when no study is open."""
        self._put(cut_out, None)

    def prepare(self, slide: str) -> None:
        """Load a slide in the background, as it is likely to be shown next."""
        if (study := self.study) and slide not in self._ready:

            def load(job: Job) -> None:
                with suppress(IbdError):
                    opened = study.register.get(slide).open()
                    opened.warm_up(job)
                    job.post(setattr, self, "_ready", {slide: (opened, study.result(slide))})

            self.jobs.start(PREPARING, load, quiet=True)

    def deliver(self, slide: str, result: Result | None, unfinished: bool = False) -> None:
        """Show a result, if its slide is the one in view."""
        if self.slide and self.slide.fingerprint == slide:
            first_scores = result and not (self._untaught and self._untaught.findings)
            self._untaught, self.unfinished = result, unfinished
            if result and first_scores and result.findings and not self._taught:
                self._choose_among(result.findings)
            self._compose()

    def teach(self, scores: Scores | None) -> None:
        """Lay scores that are being taught over the slide's own, or take them away."""
        if scores or self._taught:
            self._taught = scores
            self._compose()

    def choose(self, finding: str | None = None, kind: Kind | None = None) -> None:
        self.finding, self.kind = finding or self.finding, kind or self.kind
        self.overlay_changed.emit()

    def reload_result(self) -> None:
        study, slide = self.opened()
        self.deliver(slide.fingerprint, study.result(slide))

    def sync(self) -> None:
        """Follow the study on disk. Every edit is shown through this, so only once it is there."""
        if not (study := self.study):
            return
        self._stamp = study.stamp()
        news = self.catalogue.news(study)
        self._own_findings = findings_of(study)
        if not self.finding:
            self.choose(self._own_findings[0])
        changed = news.results | news.ratings
        if news.results or changed & self._ready.keys():
            self.jobs.cancel(PREPARING)
            self._ready = {}
        summarised = set()
        if (slide := self.slide) and slide.fingerprint in changed:
            self._follow(study, slide, slide.fingerprint in news.results)
            if not self._taught and not self.unfinished:
                self.catalogue.put(slide.fingerprint, self.sheet)
                summarised = {slide.fingerprint}
        if changed - summarised:
            self.catalogue.summarise(study, changed - summarised)
        if changed:
            self.stored.emit(changed)

    def close(self) -> None:
        self._watch.stop()
        self.leaving.emit()
        self.study = None
        self.jobs.close()

    def _follow(self, study: Study, slide: Slide, new_result: bool) -> None:
        entry, before = study.register.get(slide), self._ratings
        self._ratings = study.ratings_of(entry.fingerprint)
        if entry.mpp != slide.mpp:
            self._put(entry.open(), study.result(entry))
        elif not self.unfinished and (new_result or restored(before) != restored(self._ratings)):
            self.reload_result()
        else:
            self._make_sheet()

    def _look_for_news(self) -> None:
        with suppress(IbdError):
            if self.study and self.study.stamp() != self._stamp:
                self.sync()

    def _choose_among(self, findings: list[str]) -> None:
        """A model's finding, unless the user is at work on another."""
        if self.finding not in findings and all(r.finding != self.finding for r in self._ratings):
            self.choose(findings[0])

    def _put(self, slide: Slide | None, result: Result | None) -> None:
        ratings = self.study.ratings_of(slide.fingerprint) if self.study and slide else []
        self.slide, self._ratings, self.unfinished = slide, ratings, False
        self.result = self.sheet = self._untaught = self._taught = None
        self.slide_changed.emit()
        self.jobs.cancel(MAKING_LEVELS)
        if slide and slide.slow_to_show:
            self.jobs.start(MAKING_LEVELS, slide.warm_up, finally_=lambda: self._reveal(slide))
        if slide:
            self.deliver(slide.fingerprint, result)
        else:
            self._compose()

    def _reveal(self, slide: Slide) -> None:
        if slide is self.slide and slide.slow_to_show:  # The user has cancelled.
            self._put(None, None)
        elif slide is self.slide:
            self.levels_made.emit()

    def _compose(self) -> None:
        self.result = result = self._untaught
        if result and self._taught:
            self.result = replace(result, scores=[self._taught, *result.scores])
        self.sheet = Sheet(self.result, self._ratings) if self.result else None
        self.result_changed.emit()
        self.sheet_changed.emit()

    def _make_sheet(self) -> None:
        self.sheet = Sheet(self.result, self._ratings) if self.result else None
        self.sheet_changed.emit()
