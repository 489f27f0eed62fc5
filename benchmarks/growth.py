"""Time and memory of a study's jobs, and again at ten times the slides, ratings and patches.

usage: growth.py SLIDE
SLIDE is a real biopsy, which lends the mosaics its tissue. The other slides are synthetic.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from archive import write_archive
from mosaic import write_mosaic
from peers import WORK

import napari_ibd as ibd
from napari_ibd.demo.run import MODEL
from napari_ibd.study.ratings import Target

SLIDES, SIDE = 50, 35_000


def rate(study):
    """Three raters on every patch."""
    for entry in study.slides():
        patches = study.result(entry, tables_only=True).grid_of("active")
        targets = [Target(entry.fingerprint, box) for box in patches.boxes(patches.kept)]
        study.record([
            target.rating(finding="active", value=(n + turn) % 3 == 0, rater=rater)
            for turn, rater in enumerate("ABC")
            for n, target in enumerate(targets)
        ])  # fmt: skip


def measure(times, mosaic):
    with TemporaryDirectory() as scratch:
        write_archive(folder := Path(scratch), SLIDES * times)
        study, models = ibd.open_study(folder / "study"), [ibd.load_model(MODEL)]
        ibd.predict(folder / "small.tiff", models)
        jobs = {
            "predict, a folder": lambda: ibd.predict_all(folder / "slides", models, study=study),
            "the same again": lambda: ibd.predict_all(folder / "slides", models, study=study),
            "store ratings": lambda: rate(study),
            "read ratings": lambda: ibd.open_study(study.folder).ratings(),
            "agreement": lambda: ibd.agreement(study, blind_only=False),
            "export csv": lambda: ibd.export(study, folder / "csv"),
            "export qupath": lambda: ibd.export(study, folder / "qupath", "qupath"),
            "import ratings": lambda: ibd.import_file(folder / "csv/ratings.csv", study),
            "report": lambda: ibd.report(study, folder / "report.html", detailed=5),
            "draw a round": lambda: ibd.new_round(study),
            "predict, a mosaic": lambda: ibd.predict(mosaic, models).patches,
        }
        figures = {}
        for name, job in jobs.items():
            start = perf_counter()
            job()
            figures[f"{name}, s"] = perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        gib = peak / (2**30 if sys.platform == "darwin" else 2**20)
        return figures | {"peak memory, GiB": gib, "ratings": len(study.ratings())}


if __name__ == "__main__":
    sides = SIDE, 110_000
    mosaics = [write_mosaic(WORK / f"{side}.svs", Path(sys.argv[1]), side, 0.25) for side in sides]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        usual, tenfold = pool.map(measure, (1, 10), mosaics)
    print("| Job | Usual | Tenfold | Ratio |\n|---|---|---|---|")
    for name, value in usual.items():
        print(f"| {name} | {value:.2f} | {tenfold[name]:.2f} | {tenfold[name] / value:.1f} |")
