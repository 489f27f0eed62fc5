"""Time the window from Analyse to the first heat, and its longest stalls until the end.

usage: feel.py SLIDE ARCHITECTURE
It needs a display. The button is pressed three seconds after slide and model are dropped.
"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import napari
import numpy as np
from peers import output_of
from qtpy.QtCore import QEventLoop, QTimer

from napari_ibd.gui.launch import furnish


def ticks(until):
    """Yields whenever the window has had 5 ms for its events."""
    while not until():
        QTimer.singleShot(5, (loop := QEventLoop()).quit)
        loop.exec()
        yield time.perf_counter()


def analyse(dock):
    desk, times, heat = dock.desk, [time.perf_counter()], []
    dock.analyse.analyse.click()
    for now in ticks(lambda: desk.jobs.idle):
        times.append(now)
        if not heat and desk.result and "logits-0" in desk.result.scores[0].arrays:
            heat.append(now - times[0])
    stalls = 1000 * np.diff(times)
    print(f"first heat {heat[0]:.1f} s, all {times[-1] - times[0]:.1f} s;", end=" ")
    print(f"longest stall {stalls.max():.0f} ms, {(stalls > 100).sum()} over 100 ms")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = os.environ["XDG_CONFIG_HOME"] = scratch
        model = Path(scratch, "model")
        save = "import sys, napari_ibd as i; i.new_model(sys.argv[1], ['a']).save(sys.argv[2])"
        output_of([sys.executable, "-c", save, sys.argv[2], model])
        viewer = napari.Viewer()
        viewer.window.resize(1366, 768)
        dock = furnish(viewer)
        dock.take([Path(sys.argv[1]), model])
        chosen = time.perf_counter()
        list(ticks(lambda: time.perf_counter() > chosen + 3))
        analyse(dock)
        dock.desk.close()
        viewer.close()
