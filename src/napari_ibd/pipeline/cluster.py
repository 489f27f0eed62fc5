"""Many slides on the workers of a dask.distributed scheduler."""

import re
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import sleep
from typing import Any

import dask.config
from distributed import Client, Future, KilledWorker, Security

from napari_ibd.core.errors import IbdError, in_brief
from napari_ibd.core.values import Progress
from napari_ibd.pipeline.analysis import Analysis
from napari_ibd.pipeline.attempt import Job, Outcome, already_done
from napari_ibd.pipeline.parcel import Parcel, pack, work
from napari_ibd.study.study import Study

ADDRESS = re.compile(r"((tcp|tls)://)?[^/\s]+:\d{1,5}")
CONNECT_S = 5
POLL_S = 0.1
WAITING = "Waiting for a worker"


@contextmanager
def connect(address: str, analysis: Analysis) -> Iterator[Cluster]:
    if not ADDRESS.fullmatch(address):  # With an empty one, Dask would start a cluster of its own.
        raise IbdError(f"{address!r} is no scheduler's address. Give one such as tcp://HOST:8786.")
    if address.startswith("tls:") and not Security().get_connection_args("client")["ssl_context"]:
        raise IbdError(f"{address}: no certificates. Set distributed.comm.tls in Dask's config.")
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise IbdError(
            f"{address}: no Dask scheduler answers there. "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from error
    with client:
        yield Cluster(address, client, analysis)


class Cluster:
    """Each worker has one slide at a time, so memory is flat and workers may come and go."""

    def __init__(self, address: str, client: Client, analysis: Analysis) -> None:
        self._address, self._client, self._analysis = address, client, analysis
        # A task, as the scheduler can give that to a new worker when all the others have died.
        self._packed = self._submit(bytes, pack(analysis))
        self._running: dict[str, tuple[Path, Future[Any]]] = {}

    def run(self, jobs: Sequence[Job], study: Study) -> Generator[Progress | Outcome]:
        todo = deque(jobs)
        while todo or self._running:
            workers = self._workers()
            yield Progress(WAITING, len(workers) > 0, 1)
            for worker in workers - self._running.keys():
                while todo and (outcome := self._send(todo.popleft(), study, worker)):
                    yield outcome
            finished = [worker for worker, (_, future) in self._running.items() if future.done()]
            for worker in finished:
                yield self._receive(*self._running.pop(worker), study)
            if not finished:
                sleep(POLL_S)

    def _send(self, job: Job, study: Study, worker: str) -> Outcome | None:
        """The outcome of a slide that needs no worker."""
        path, mpp = job
        try:
            slide = study.add(path, mpp)
            if outcome := already_done(slide, self._analysis, study):
                return outcome
            parcel = Parcel.of(slide, self._analysis, study)
        except Exception as error:
            return Outcome.failure(path, error)
        place = {"workers": [worker], "allow_other_workers": True}
        self._running[worker] = path, self._submit(work, self._packed, parcel, **place)
        return None

    def _receive(self, path: Path, future: Future[Any], study: Study) -> Outcome:
        with self._in_touch():
            fault = future.exception()
            reply = None if fault else future.result()
        if isinstance(fault, KilledWorker):
            why = "several workers died on it. Give them more memory, or analyse it alone."
            return Outcome(path, error=f"{path}: {why}")
        if isinstance(fault, IbdError):
            raise IbdError(f"{self._address}: on a worker, {fault}")
        if reply is None:
            raise IbdError(
                f"{self._address}: a worker cannot run the analysis ({fault!r:.160}). "
                "Install the same napari-ibd for the scheduler and every worker."
            )
        try:
            return reply if isinstance(reply, Outcome) else reply.keep(path, study)
        except Exception as error:
            return Outcome.failure(path, error)

    def _workers(self) -> set[str]:
        with self._in_touch():
            return set(self._client.nthreads())

    def _submit(self, *call: Any, **place: Any) -> Future[Any]:
        # Weights are large, and sent once.
        quiet = {"distributed.admin.large-graph-warning-threshold": "1 TB"}
        with self._in_touch(), dask.config.set(quiet):
            return self._client.submit(*call, pure=False, **place)

    @contextmanager
    def _in_touch(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise IbdError(
                f"{self._address}: the scheduler was lost ({in_brief(error)}). "
                "What was finished is kept: run the same command again."
            ) from error
