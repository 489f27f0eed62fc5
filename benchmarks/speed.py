"""Time every job beside the fastest peer that can do it, and print the table of performance.md.

usage: speed.py SLIDE [JOB]...
SLIDE is a real biopsy with a known µm/px. It is timed itself, and lends the mosaics its tissue.
The jobs are resnet18, section, command, training and panning; the last needs Xvfb.
"""

import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from mosaic import write_mosaic
from peers import HERE, PEERS, WORK, contest, time_cold, time_warm

import napari_ibd as ibd

OURS = "napari-ibd"


def resnet18(real):
    """These runs are long, so only the fastest peer on the mosaic goes on to the real slide."""
    warm_up, tools = write_mosaic(WORK / "2000.svs", real, 2_000, 0.5), list(PEERS)
    for slide in (write_mosaic(WORK / "10000.svs", real, 10_000, 0.5), real):
        runs = [warm_up, slide, slide]
        peer = fastest([time_warm(tool, "resnet18", runs) for tool in tools], per_patch=True)
        exact = time_warm(OURS, "resnet18", runs)
        show(f"ResNet18, a patch of {slide.name}", peer, exact, per_patch=True)
        if slide == real:  # The mosaics have too few patches for int8.
            quick = time_warm("int8", "resnet18", [slide] * 3)
            show(f"ResNet18 in int8, a patch of {slide.name}", peer, quick, per_patch=True)
        else:
            plain = time_warm("autograd", "resnet18", runs)
            show(f"Grad-CAM, a patch of {slide.name}", plain, exact, per_patch=True)
        tools = [peer.tool]


def section(real):
    for slide in (write_mosaic(WORK / "28000.svs", real, 28_000, 0.25), real):
        peer = fastest([time_warm(tool, "section-cnn", [slide] * 4) for tool in PEERS])
        for name, tool in (("", OURS), (", three findings to their one", "three")):
            ours = time_warm(tool, "section-cnn", [slide] * 8)
            show(f"Section CNN{name}, {slide.name}", peer, ours)


def command(real):
    peer = fastest([time_cold(tool, [contest(tool, "section-cnn", real)] * 3) for tool in PEERS])
    with TemporaryDirectory() as scratch:
        ibd.new_model("section-cnn", ["finding"]).save(model := Path(scratch, "model"))
        predict = [sys.executable, "-m", "napari_ibd", "predict", real, "--model", model]
        ours = time_cold(OURS, [[*predict, "--out", Path(scratch, str(n))] for n in range(3)])
    show(f"The whole `predict` command, {real.name}", peer, ours)


def training(real):
    subprocess.run([sys.executable, HERE / "training.py"], check=True)


def panning(real):
    screen = ["xvfb-run", "-a", "-s", "-screen 0 2400x1300x24"]
    subprocess.run([*screen, sys.executable, HERE / "panning.py", real, "--resnet18"], check=True)


def fastest(timings, per_patch=False):
    for timing in timings:
        print(f"  {timing.tool}: {cell(timing, per_patch)}", file=sys.stderr)
    return min(timings, key=lambda timing: median(milliseconds(timing, per_patch)))


def milliseconds(timing, per_patch):
    return [1000 * each / (timing.patches if per_patch else 1) for each in timing.seconds]


def cell(timing, per_patch):
    ms = milliseconds(timing, per_patch)
    patches = f", {timing.patches} patches" * bool(timing.patches)
    return f"{median(ms):.0f} ({min(ms):.0f}–{max(ms):.0f}){patches}"


def show(job, peer, ours, per_patch=False):
    theirs, own = (median(milliseconds(timing, per_patch)) for timing in (peer, ours))
    cells = job, f"{peer.tool} {cell(peer, per_patch)}", cell(ours, per_patch)
    print(f"| {' | '.join(cells)} | {theirs / own:.1f}x |", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (resnet18, section, command, training, panning)}
    print("| Job | Fastest peer, ms | napari-ibd, ms | Ratio |\n|---|---|---|---|", flush=True)
    for name in sys.argv[2:] or jobs:
        jobs[name](Path(sys.argv[1]).resolve())
