"""What is open in the window. Widgets and layers follow its signals, and never each other."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from qtpy.QtCore import QObject, Signal

from napari_ibd.core.errors import IbdError
from napari_ibd.core.values import Progress
from napari_ibd.gui.jobs import Job, Jobs
from napari_ibd.gui.preferences import preferences
from napari_ibd.inference.result import Result
from napari_ibd.pipeline.batch import expand
from napari_ibd.reports.overlay import Kind, Overlay
from napari_ibd.review.places import studies_folder, study_for
from napari_ibd.review.worklist import Item, Summary
from napari_ibd.slides.slide import Slide, open_slide
from napari_ibd.study.register import Entry
from napari_ibd.study.study import DETAIL, Study, is_study, open_study


class Desk(QObject):
    leaving = Signal()
    """The study is about to be closed."""
    study_changed = Signal()
    items_changed = Signal()
    """Slides came, or their details changed."""
    item_changed = Signal(str)
    slide_changed = Signal()
    result_changed = Signal()
    overlay_changed = Signal()
    complained = Signal(str)
    told = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.jobs = Jobs()
        self.jobs.failed.connect(self.complained)
        self.study: Study | None = None
        self.items: dict[str, Item] = {}
        self.slide: Slide | None = None
        self.result: Result | None = None
        self.unfinished = False
        """The result is still being filled, so its calls mean nothing yet."""
        self.rater = str(preferences().value("rater", ""))
        self.finding = ""
        self.kind = Kind.CAM_FOR
        self._ready: dict[str, tuple[Slide, Result | None]] = {}

    @property
    def findings(self) -> list[str]:
        scored = self.result.findings if self.result else []
        return list(dict.fromkeys([*scored, *filter(None, [self.finding])]))

    @property
    def overlay(self) -> Overlay:
        """The chosen one, or the nearest that this slide's result has."""
        result = self.result
        if not result or self.finding not in result.findings or self.kind is Kind.CELLULARITY:
            return Overlay(Kind.CELLULARITY, self.finding)
        return Overlay(
            self.kind if result.has_cam(self.finding) else Kind.PROBABILITY, self.finding
        )

    @contextmanager
    def noticing(self) -> Iterator[None]:
        """Turns bad input into a notice."""
        try:
            yield
        except IbdError as error:
            self.complained.emit(str(error))

    def slot(self, action: Callable[[], object]) -> Callable[..., None]:
        """`action` for any signal, with bad input as a notice."""

        def run(*_: object) -> None:
            with self.noticing():
                action()

        return run

    def open(self, paths: Sequence[Path]) -> None:
        """Open a study, or slides and folders of them as part of one."""
        with self.noticing():
            if study := next(filter(is_study, paths), None):
                self.use(open_study(study))
                return
            first, *rest = expand(paths)
            if not rest:
                open_slide(first)  # One bad file is no reason to leave the study that is open.
            if not self.study or self.study.folder.parent == studies_folder().resolve():
                self.use(study_for(first, paths[0] if paths[0].is_dir() else first.parent), False)
            assert self.study is not None
            with self.noticing():
                slide = self.study.add(first)
                self.reload_items()
                self.show(self.study.register.get(slide))
            if rest:
                self._add(self.study, rest)

    def use(self, study: Study, show: bool = True) -> None:
        if self.study and self.study.folder == study.folder:
            return
        self.jobs.cancel()
        self.leaving.emit()
        self.study, self.items, self._ready = study, {}, {}
        self._put(None, None)
        self.reload_items()
        self.study_changed.emit()
        if show and self.items and not self.slide:
            self.show(next(iter(self.items.values())).entry)

    def show(self, entry: Entry) -> None:
        """Put a slide in view, with its stored result."""
        if ready := self._ready.pop(entry.fingerprint, None):
            self._put(*ready)
            return
        slide, result = entry.open(), None
        with self.noticing():
            result = self.study and self.study.result(entry)
        self._put(slide, result)

    def prepare(self, entry: Entry) -> None:
        """Load a slide in the background, as it is likely to be shown next."""
        if (study := self.study) and entry.fingerprint not in self._ready:

            def load(job: Job) -> None:
                with suppress(IbdError):
                    slide = entry.open()
                    slide.pyramid[-1][:]
                    ready = {entry.fingerprint: (slide, study.result(entry))}
                    job.post(setattr, self, "_ready", ready)

            self.jobs.start("Loading the next slide", load, quiet=True)

    def deliver(self, slide: str, result: Result | None, unfinished: bool = False) -> None:
        """Show a result, if its slide is the one in view."""
        if self.slide and self.slide.fingerprint == slide:
            self.result, self.unfinished = result, unfinished
            if result and result.findings and not self.finding:
                self.choose(result.findings[0])
            self.result_changed.emit()

    def stored(self, slide: str, result: Result | None) -> None:
        """The study's result for this slide is now `result`."""
        self._forget_ready()
        self._summarised(slide, result and Summary.of(result))
        self.deliver(slide, result)

    def reload_result(self) -> None:
        if self.study and self.slide:
            self.stored(self.slide.fingerprint, self.study.result(self.slide))

    def reload(self, *, stale: bool = False) -> None:
        """Follow an edit of the study. With `stale`, one that may change any slide's calls."""
        self.reload_items(stale=stale)
        if stale and not self.unfinished:
            self.reload_result()

    def choose(self, finding: str | None = None, kind: Kind | None = None) -> None:
        self.finding, self.kind = finding or self.finding, kind or self.kind
        self.overlay_changed.emit()

    def reload_items(self, *, stale: bool = False) -> None:
        """Read the study's slides again. With `stale`, their calls too."""
        if not (study := self.study):
            return
        self._forget_ready()
        before, self.items = self.items, {e.fingerprint: Item(e) for e in study.slides()}
        for change in study.journal.in_force(DETAIL):
            if change.slide in self.items:
                self.items[change.slide].details[change.key] = change.value
        for key in before.keys() & self.items.keys() if not stale else ():
            self.items[key].summary = before[key].summary
        self.items_changed.emit()
        analysed = study.results.analysed()
        wanted = [key for key, item in self.items.items() if key in analysed and not item.summary]

        def summarise(job: Job) -> None:
            for key in wanted:
                job.check()
                with suppress(IbdError):
                    if result := study.result(key, tables_only=True):
                        job.post(self._summarised, key, Summary.of(result))

        self.jobs.start("Reading calls", summarise, quiet=True)

    def close(self) -> None:
        self.leaving.emit()
        self.jobs.close()

    def _forget_ready(self) -> None:
        self.jobs.cancel("Loading the next slide")
        self._ready = {}

    def _summarised(self, slide: str, summary: Summary | None) -> None:
        if slide in self.items:
            self.items[slide].summary = summary
            self.item_changed.emit(slide)

    def _put(self, slide: Slide | None, result: Result | None) -> None:
        self.slide, self.result, self.unfinished = slide, None, False
        if not slide:
            self.finding = ""
        self.slide_changed.emit()
        if slide:
            self.deliver(slide.fingerprint, result)
        else:
            self.result_changed.emit()

    def _add(self, study: Study, paths: list[Path]) -> None:
        def add(job: Job) -> None:
            for done, path in enumerate(paths):
                job(Progress("Adding slides", done, len(paths)))
                try:
                    study.add(path)
                except IbdError as error:
                    job.post(self.complained.emit, str(error))

        def finish() -> None:
            self.reload_items()
            if self.items and not self.slide:
                self.show(next(iter(self.items.values())).entry)

        self.jobs.start(f"Adding {paths[0].name}", add, finally_=finish)
