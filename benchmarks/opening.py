"""Time `--help`, `info`, and the window from a drop until the slide is drawn.

usage: opening.py SLIDE... [--cpu]
It needs a display. --cpu counts CPU time, for a busy machine.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import napari
from qtpy.QtWidgets import QApplication

from napari_ibd.gui.desk import MAKING_LEVELS
from napari_ibd.gui.launch import furnish

CPU = "--cpu" in sys.argv


def command_seconds(*arguments):
    clock = (lambda: sum(os.times()[2:4])) if CPU else time.perf_counter
    seconds = []
    for _ in range(5):
        start = clock()
        command = [sys.executable, "-m", "napari_ibd", *arguments]
        subprocess.run(command, check=True, capture_output=True)
        seconds.append(clock() - start)
    return median(seconds)


def drop_seconds(dock, path):
    clock = time.process_time if CPU else time.perf_counter
    start = clock()
    dock.take([path])
    while dock.desk.jobs.busy(MAKING_LEVELS):
        QApplication.processEvents()
        time.sleep(0.005)
    for _ in range(2):  # napari picks the level during the first.
        dock.canvas.grabFramebuffer()
    return clock() - start


if __name__ == "__main__":
    print(f"--help: {command_seconds('--help'):.2f} s")
    print("| Slide | info, s | Drop, s |\n|---|---|---|")
    with TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = os.environ["XDG_CONFIG_HOME"] = scratch
        viewer = napari.Viewer()
        viewer.window.resize(1366, 768)
        dock = furnish(viewer)
        for path in (Path(argument) for argument in sys.argv[1:] if argument != "--cpu"):
            QApplication.processEvents()
            info, drop = command_seconds("info", path), drop_seconds(dock, path)
            print(f"| {path.name} | {info:.2f} | {drop:.2f} |", flush=True)
        dock.desk.close()
        viewer.close()
