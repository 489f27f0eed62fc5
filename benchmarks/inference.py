"""Time the main job beside WSInfer and LazySlide, which it installs in environments of their own.

usage: inference.py SLIDE
SLIDE is a real biopsy with a known µm/px. It is timed itself, and lends the mosaics its tissue.
"""

import json
import subprocess
import sys
import venv
from pathlib import Path
from statistics import median

from mosaic import write_mosaic

HERE = Path(__file__).resolve().parent
WORK = HERE / ".work"
READERS = ["torchvision", "openslide-python", "openslide-bin"]
PEERS = {
    "WSInfer": ["wsinfer", "torch<2.15", "zarr<3", *READERS],
    "LazySlide": ["lazyslide", *READERS],
}


def python_of(tool):
    if tool not in PEERS:
        return sys.executable
    folder = WORK / tool.lower()
    if not (ready := folder / "ready").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *PEERS[tool]], check=True)
        ready.touch()
    return folder / "bin/python"


def measure(tool, architecture, slide, runs):
    """Seconds of each run but the first, which warms up, and the number of patches."""
    command = [python_of(tool), HERE / "contestant.py", tool, architecture, slide, str(runs + 1)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    seconds, patches = zip(*json.loads(done.stdout.splitlines()[-1])[1:], strict=True)
    return seconds, patches[0]


def compare(job, peer, architecture, slide, runs, *, per_patch=False):
    cells, medians = [], []
    for tool in (peer, "napari-ibd"):
        seconds, patches = measure(tool, architecture, slide, runs)
        ms = [1000 * each / (patches if per_patch else 1) for each in seconds]
        medians.append(median(ms))
        cells.append(f"{median(ms):.0f} ({min(ms):.0f}–{max(ms):.0f}), {patches} patches")
    print(f"| {job} | {peer} | {' | '.join(cells)} | {medians[0] / medians[1]:.1f}x |", flush=True)


if __name__ == "__main__":
    [real] = map(Path, sys.argv[1:])
    small = write_mosaic(WORK / "10000.svs", real, 10_000, 0.5)
    section = write_mosaic(WORK / "28000.svs", real, 28_000, 0.25)
    print("| Job | Peer | Peer, ms | napari-ibd, ms | Ratio |\n|---|---|---|---|---|")
    compare("ResNet18, a patch of a mosaic", "WSInfer", "resnet18", small, 2, per_patch=True)
    compare("Section CNN, a 28,000 px mosaic", "LazySlide", "section-cnn", section, 9)
    compare(f"Section CNN, {real.name}", "LazySlide", "section-cnn", real, 3)
