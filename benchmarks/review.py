"""Time the Review tab in the real window, in a study of one slide and in a large one.

usage: review.py SLIDE [SLIDES]
The large study has SLIDES (1,000) copies of SLIDE's result, with 100 ratings on each. A time
runs from the key or click until the canvas has been drawn again. It needs a display.
"""

import os
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles
from tempfile import mkdtemp

import napari
import numpy as np
from qtpy.QtCore import QEventLoop, QPoint, Qt, QTimer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

import napari_ibd as ibd
from napari_ibd.gui.launch import furnish
from napari_ibd.study.database import FILE, RESULTS
from napari_ibd.study.ratings import Target

FINDING = "granuloma"
REPEATS = 20


def make_study(slide, count):
    """Ratings follow cellularity, so that there is something to learn."""
    from napari_ibd.training.teaching.teacher import Teacher

    study = ibd.open_study(mkdtemp())
    patches = ibd.predict(slide, study=study).scores[0].patches
    Teacher(study, FINDING).embed(study.add(slide))
    [real] = study.slides()
    dense = patches.table["cellularity"] > patches.table["cellularity"].quantile(0.8)
    chance = np.random.default_rng(0)
    for number in range(count):
        key = copy_slide(study, real, number) if number else real.fingerprint
        chosen = chance.choice(patches.kept, 100 if number else 10, replace=False)
        answers = zip(patches.boxes(chosen), dense[chosen], strict=True)
        study.record(
            [Target(key, b).rating(finding=FINDING, value=v, rater="A") for b, v in answers]
        )
    return study


def copy_slide(study, real, number):
    """An entry and a result of its own, without a file."""
    key, results = f"{number:032}", study.folder / RESULTS
    (results / key).mkdir()
    for stage in (results / real.fingerprint).iterdir():
        os.link(stage, results / key / stage.name)
    with closing(sqlite3.connect(study.folder / FILE)) as database, database:
        facts = "path, relative_path, width, height, mpp, synthetic"
        database.execute(f"INSERT INTO slides SELECT ?1, ?1, {facts} FROM slides LIMIT 1", [key])
        database.execute(
            "INSERT INTO analyses SELECT ?, tissue, outlines, scores FROM analyses LIMIT 1", [key]
        )
    return key


def wait(until):
    while not until():
        QTimer.singleShot(2, (loop := QEventLoop()).quit)
        loop.exec()


def timed(dock, act, done=lambda: True):
    """Milliseconds for each repeat, with a moment's rest before it as a person would take."""
    times = []
    for repeat in range(REPEATS):
        rested = time.perf_counter() + 0.4
        wait(lambda: dock.desk.jobs.idle and time.perf_counter() > rested)  # noqa: B023
        start = time.perf_counter()
        act(repeat)
        wait(done)
        QApplication.processEvents()
        times.append(1000 * (time.perf_counter() - start))
    return f"{median(times):.0f} ({quantiles(times, n=10)[-1]:.0f})"


def measure(study):
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    dock = furnish(viewer)
    desk, review, canvas = dock.desk, dock.review, dock.canvas
    dock.window().activateWindow()
    desk.rater = "B"
    dock.take([study.folder])
    dock.tabs.setCurrentIndex(1)
    desk.choose(FINDING)
    figures = {"J, to the next patch": timed(dock, lambda _: QTest.keyClick(canvas, "j"))}
    figures["Y, to the rating shown"] = timed(dock, lambda n: QTest.keyClick(canvas, "yn"[n % 2]))

    dock.camera.fit_slide()
    review.teaching.toggle.click()
    review.click.setCurrentText("Click: no")
    wait(lambda: desk.jobs.idle)
    cards, before = review.gallery.view.cards[-REPEATS:].copy(), []

    def click(repeat):
        before[:] = [desk.result]
        left, top, *_ = dock.camera.view
        x, y, size = cards.iloc[repeat][["x", "y", "size"]]
        at = np.array([x + size / 2 - left, y + size / 2 - top]) / dock.camera.downsample
        QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=QPoint(*map(round, at)))

    figures["Click, to the new heatmap"] = timed(dock, click, lambda: desk.result is not before[0])

    review.teaching.stop()
    review.gallery.scope.setCurrentText("Study")
    review.gallery.scope.textActivated.emit("Study")
    wait(lambda: desk.jobs.idle)
    bar = review.gallery.view.verticalScrollBar()
    scroll = timed(dock, lambda n: bar.setValue(bar.maximum() * (n + 1) // REPEATS))
    figures["Gallery, a jump of the scroll bar"] = (
        f"{scroll}, {len(review.gallery.view.cards)} patches"
    )
    desk.close()
    viewer.close()
    return figures


if __name__ == "__main__":
    path, counts = Path(sys.argv[1]), list(map(int, sys.argv[2:])) or [1, 1000]
    columns = [measure(make_study(path, count)) for count in counts]
    print("| Median ms (9th decile) |", *(f"{count} slides |" for count in counts))
    for name in columns[0]:
        print(f"| {name} |", *(f"{column[name]} |" for column in columns))
