"""Running tasks side by side in threads, while the caller's thread reports on them."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, wait
from threading import Lock

from napari_ibd.core.values import Progress, Reporter
from napari_ibd.inference.engine import torch_threads

REPORT_EVERY_S = 0.2

type Tick = Callable[[int], None]
"""Takes how much more work is done. It raises once the run is stopped."""


def cores() -> int:
    return os.process_cpu_count() or 1


def side_by_side[T](
    tasks: Sequence[Callable[[Tick], T]],
    stage: str,
    total: int,
    progress: Reporter,
    streams: int | None = None,
    cores_each: int = 1,
) -> list[T]:
    """The tasks' results. An error in a task, or from `progress`, stops them all."""
    meter = _Meter()
    progress(Progress(stage, 0, total))
    with torch_threads(streams or cores(), cores_each) as pool:
        try:
            futures = [pool.submit(task, meter.tick) for task in tasks]
            pending = set(futures)
            while pending:
                finished, pending = wait(pending, REPORT_EVERY_S, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                done = min(meter.done, total - 1) if pending else total
                progress(Progress(stage, done, total))
        finally:
            meter.stopped = True
    return [future.result() for future in futures]


class _Meter:
    def __init__(self) -> None:
        self.done, self.stopped, self._lock = 0, False, Lock()

    def tick(self, count: int) -> None:
        if self.stopped:
            raise CancelledError
        with self._lock:
            self.done += count
