"""Commands in a process of their own, which can be killed or run out of disk."""

import itertools
import multiprocessing
import os
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from threading import Timer
from typing import NamedTuple

import psutil

from napari_ibd.cli import main
from napari_ibd.training.cache import VARIABLE

DISK_EVENTS = {"open", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "sqlite3.connect"}
SLOW_IMPORTS = ["napari_ibd.pipeline.batch", "napari_ibd.training.train", "torch._dynamo"]


class Ended(NamedTuple):
    status: int
    errors: list[str]
    steps: int
    """How often it turned to the disk within its folder."""


def moments(steps):
    """Early ones first, in the first half of a whole run, as each rerun has less left to do."""
    chance = random.Random(0)
    for step in sorted(chance.sample(range(steps // 2), 6)):
        yield {"kill_at": step, "delay_s": chance.choice([0, 0.003])}


def run_apart(folder, *arguments, kill_at=None, delay_s=0, room=None):
    """None if it was killed, `delay_s` after step `kill_at`. No file can outgrow `room` bytes."""
    method = "forkserver" if "forkserver" in multiprocessing.get_all_start_methods() else "spawn"
    context = multiprocessing.get_context(method)
    context.set_forkserver_preload([__name__, *SLOW_IMPORTS])
    with ProcessPoolExecutor(1, context) as pool:
        try:
            return pool.submit(_run, folder, arguments, kill_at, delay_s, room).result()
        except BrokenProcessPool:
            assert kill_at is not None
            return None


def _run(folder, arguments, kill_at, delay_s, room):
    steps, kill = itertools.count(), psutil.Process().kill

    def watch(event, details):
        if event in DISK_EVENTS and str(folder) in str(details[0]) and next(steps) == kill_at:
            Timer(delay_s, kill).start() if delay_s else kill()

    if room:
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    os.environ[VARIABLE] = str(folder / "cache")
    sys.addaudithook(watch)
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()) as told:
        status = main(list(map(str, arguments)))
    errors = [line for line in told.getvalue().splitlines() if line.startswith("Error")]
    return Ended(status, errors, next(steps))
