"""Follow the memory of `predict` over many slides, then time a rerun and the study's report.

usage: archive.py NEW_FOLDER [SLIDES]
It writes SLIDES (2,000) small synthetic slides there, and runs the demo's model on them.
"""

import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

import napari_ibd as ibd
from napari_ibd.demo.run import MODEL, draw
from napari_ibd.slides.writer import write_slide

MPP = 8


def write_archive(folder, count):
    """Copies of one slide, each with an ending of its own so that a study tells them apart."""
    pixels = ibd.open_slide(draw("colon-a.tiff", folder)).overview(MPP)
    write_slide(folder / "small.tiff", pixels, MPP, synthetic=True)
    content = (folder / "small.tiff").read_bytes()
    (folder / "slides").mkdir()
    for number in range(count):
        (folder / "slides" / f"{number:05}.tiff").write_bytes(content + str(number).encode())


@contextmanager
def timed(what):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(f"{what}: {time.perf_counter() - wall:.0f} s, {time.process_time() - cpu:.0f} s of CPU")


def main(folder, count=2000):
    folder, count, process = Path(folder), int(count), psutil.Process()
    write_archive(folder, count)

    def watch(step):
        if step.stage == "Slides" and step.done and step.done % max(count // 10, 1) == 0:
            print(f"{step.done} slides: {process.memory_info().rss / 2**20:.0f} MiB", flush=True)

    models, study = [ibd.load_model(MODEL)], folder / "study"
    with timed("First run"):
        outcomes = ibd.predict_all(folder / "slides", models, study=study, progress=watch)
    assert not any(outcome.error for outcome in outcomes)
    with timed("Second run"):
        outcomes = ibd.predict_all(folder / "slides", models, study=study)
    assert all(outcome.skipped for outcome in outcomes)
    with timed("Report"):
        page = ibd.report(study, folder / "report.html")
    print(f"The report has {page.stat().st_size / 1e6:.1f} MB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
