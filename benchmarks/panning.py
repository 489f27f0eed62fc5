"""Time the window on a 110,000 px slide beside Dask over OpenSlide, and measure `predict`'s memory.

usage: panning.py SLIDE [--cpu] [--resnet18]
SLIDE is a real biopsy, which lends the mosaic its tissue. It needs a display of 2400 x 1300.
--cpu counts CPU time, for a busy machine. --resnet18 measures that network's memory too.
"""

import os
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array as da
import napari
import numpy as np
from mosaic import write_mosaic
from openslide import OpenSlide
from qtpy.QtWidgets import QApplication, QOpenGLWidget

import napari_ibd as ibd
from napari_ibd.gui.launch import furnish
from napari_ibd.slides.level import Level

WORK = Path(__file__).resolve().parent / ".work"
SIDE, MPP = 110_000, 0.25
CANVAS = (1920, 1080)
MOVES = {"a screen at a time": (1920, 4), "dragging 120 px": (120, 16)}
"""Screen pixels to a frame, and frames. The pixels that a frame reads are drawn in the next."""
MAGNIFICATIONS = (40, 28, 20, 14, 10, 7, 4)
clock = time.process_time if "--cpu" in sys.argv else time.perf_counter


class OpenSlideLevel:
    dtype, ndim = np.dtype(np.uint8), 3

    def __init__(self, slide, level):
        self.slide, self.level = slide, level
        self.shape = (*slide.level_dimensions[level][::-1], 3)

    def __getitem__(self, key):
        (top, bottom, _), (left, right, _), _ = map(slice.indices, key, self.shape, strict=True)
        down = self.slide.level_downsamples[self.level]
        corner, size = (round(left * down), round(top * down)), (right - left, bottom - top)
        return np.asarray(self.slide.read_region(corner, self.level, size))[..., :3]


def dask_over_openslide(viewer, path, study):
    """The usual recipe, with a chunk for each tile and no overlay."""
    napari.utils.resize_dask_cache(2**30)
    slide = OpenSlide(path)
    levels = [OpenSlideLevel(slide, level) for level in range(slide.level_count)]
    arrays = [da.from_array(level, (256, 256, 3), name=False) for level in levels]
    viewer.add_image(arrays, rgb=True, scale=(MPP, MPP), contrast_limits=(0, 255))


def ours(viewer, path, study):
    """With Grad-CAM, the sections' outlines and their names."""
    dock = furnish(viewer)
    dock.take([study])
    while not dock.desk.jobs.idle:
        QApplication.processEvents()
    assert dock.desk.overlay.kind == "Grad-CAM for"
    assert sum(layer.visible for layer in viewer.layers) >= 4


def pan(show, path, study):
    """For each move and magnification, mean ms a frame: of getting pixels, and of all of it."""
    viewer = napari.Viewer()
    show(viewer, path, study)
    canvas = viewer.window._qt_viewer.findChild(QOpenGLWidget)
    canvas.setFixedSize(*CANVAS)
    viewer.window.resize(2400, 1300)
    reading, figures = [], {}
    for layer in viewer.layers:
        layer._update_draw = _timed(layer._update_draw, reading)

    def frame(x, y):
        reading.clear()
        start = clock()
        viewer.scene.camera.center = (0, y * MPP, x * MPP)
        canvas.grabFramebuffer()
        return 1000 * sum(reading), 1000 * (clock() - start)

    for (move, (step, count)), times in product(MOVES.items(), MAGNIFICATIONS):
        viewer.scene.camera.zoom = times / 10
        along = SIDE / 2 + (np.arange(count + 1) - count / 2) * step * 10 / times / MPP
        QApplication.processEvents()
        forget_tiles()
        frames = [frame(x, SIDE / 2) for x in along][1:]
        figures[f"{move}, {times}x"] = np.mean(frames, axis=0)
    figures["All"] = np.mean(list(figures.values()), axis=0)
    viewer.close()
    return figures


def forget_tiles():
    """So that no path gains from the one before."""
    Level._tile.cache_clear()
    napari.utils.resize_dask_cache().cache.clear()


def _timed(function, seconds):
    def run(*arguments, **named):
        start = clock()
        function(*arguments, **named)
        seconds.append(clock() - start)

    return run


def peak_memory(path, architecture, study):
    """GiB of the whole command, with an untrained model."""
    model = study.with_name(f"{architecture}-model")
    ibd.new_model(architecture, ["finding"]).save(model)
    command = ["-m", "napari_ibd", "predict", path, "--model", model, "--out", study]
    # A small process in between, as a child's peak starts from its parent's.
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, sys.executable, *command])
    return int(printed.split()[-1]) / (2**30 if sys.platform == "darwin" else 2**20)


if __name__ == "__main__":
    mosaic = write_mosaic(WORK / f"{SIDE}.svs", Path(sys.argv[1]), SIDE, MPP)
    with TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = os.environ["XDG_CONFIG_HOME"] = scratch
        for name in ["section-cnn", *["resnet18"] * ("--resnet18" in sys.argv)]:
            peak = peak_memory(mosaic, name, Path(scratch, name))
            print(f"Peak memory of predict, {name}: {peak:.2f} GiB", flush=True)
        study = Path(scratch, "section-cnn")
        theirs, own = (pan(show, mosaic, study) for show in (dask_over_openslide, ours))
    print("| Mean ms a frame | Pixels: Dask over OpenSlide | napari-ibd | Ratio |", end=" ")
    print("With drawing: Dask over OpenSlide | napari-ibd | Ratio |", "|---" * 7 + "|", sep="\n")
    for name in theirs:
        pairs = zip(theirs[name], own[name], strict=True)
        print(f"| {name} |", *(f"{a:.0f} | {b:.0f} | {a / b:.1f}x |" for a, b in pairs))
