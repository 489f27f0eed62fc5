"""Long work in the background, with progress and Cancel."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event, Thread
from time import monotonic
from typing import Any

from qtpy.QtCore import QObject, Signal

from napari_ibd.core.errors import IbdError, in_brief
from napari_ibd.core.values import Progress

PROGRESS_EVERY_S = 0.25


class Cancelled(BaseException):
    """Unwinds a job's thread, so that its `finally` blocks run."""


@dataclass(eq=False)
class Job:
    """What the work holds in its thread: a Reporter, and a way back to the window."""

    jobs: Jobs
    name: str
    quiet: bool
    stop: Event = field(default_factory=Event)
    _told: float = 0

    def __call__(self, progress: Progress) -> None:
        self.check()
        if not self.quiet and monotonic() - self._told > PROGRESS_EVERY_S:
            self._told = monotonic()
            self.post(self.jobs.progressed.emit, progress)

    def check(self) -> None:
        if self.stop.is_set():
            raise Cancelled

    def post(self, function: Callable[..., object], *arguments: object) -> None:
        """Call `function` in the window's thread, unless the job is cancelled by then."""
        self.jobs.posted.emit(lambda: self.stop.is_set() or function(*arguments))


class Jobs(QObject):
    """Runs one job of each name at a time: a new one cancels the one before."""

    posted = Signal(object)
    progressed = Signal(object)
    failed = Signal(str)
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._running: dict[Job, Thread] = {}
        self.posted.connect(self._call)

    def busy(self, name: str | None = None) -> bool:
        """With a job of this name, or with any that shows its progress."""
        return any(job.name == name if name else not job.quiet for job in self._running)

    @property
    def idle(self) -> bool:
        return not self._running

    def start(
        self,
        name: str,
        work: Callable[[Job], Any],
        then: Callable[[Any], object] | None = None,
        *,
        finally_: Callable[[], object] | None = None,
        quiet: bool = False,
    ) -> None:
        """`then` gets the work's value, and `finally_` runs whatever happens, in the window."""
        self.cancel(name)
        job = Job(self, name, quiet)
        self._running[job] = Thread(target=self._run, args=(job, work, then, finally_), name=name)
        self._running[job].start()
        self.changed.emit()
        if not quiet:
            self.progressed.emit(Progress(name, 0, 0))

    def cancel(self, name: str | None = None) -> None:
        for job in self._running:
            if job.name == name if name else not job.quiet:
                job.stop.set()

    def cancel_all(self) -> None:
        for job in self._running:
            job.stop.set()

    def close(self) -> None:
        self.cancel_all()
        for thread in self._running.values():
            thread.join()
        self._running.clear()

    def _run(
        self,
        job: Job,
        work: Callable[[Job], Any],
        then: Callable[[Any], object] | None,
        finally_: Callable[[], object] | None,
    ) -> None:
        try:
            value = work(job)
            if then:
                job.post(then, value)
        except Cancelled:
            pass
        except IbdError as error:
            job.post(self.failed.emit, str(error))
        except Exception as error:
            logging.getLogger(__name__).exception("%s failed", job.name)
            job.post(self.failed.emit, f"{job.name} failed: {in_brief(error)}")
        finally:
            self.posted.emit(lambda: self._finish(job, finally_))

    def _finish(self, job: Job, finally_: Callable[[], object] | None) -> None:
        if self._running.pop(job, None):
            self.changed.emit()
            if finally_:
                finally_()

    def _call(self, function: Callable[[], object]) -> None:
        try:
            function()
        except IbdError as error:
            self.failed.emit(str(error))
