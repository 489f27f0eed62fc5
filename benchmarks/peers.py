"""The peers, each in an environment of its own."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

HERE = Path(__file__).resolve().parent
WORK = HERE / ".work"
READERS = ["torchvision", "openslide-python", "openslide-bin"]
PEERS = {
    "WSInfer": (sys.executable, ["wsinfer", "torch<2.15", "zarr<3"]),
    "TIAToolbox": ("python3.11", ["tiatoolbox"]),
    "LazySlide": (sys.executable, ["lazyslide"]),
}
"""The Python and the packages that each needs."""


@dataclass(frozen=True)
class Timing:
    tool: str
    seconds: list[float]
    """Of each run."""
    patches: int = 0


def python_of(tool):
    if tool not in PEERS:
        return sys.executable
    folder, (python, packages) = WORK / tool.lower(), PEERS[tool]
    if not (ready := folder / "ready").exists():
        subprocess.run([python, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *packages, *READERS], check=True)
        ready.touch()
    return folder / "bin/python"


def contest(tool, architecture, *slides):
    return [python_of(tool), HERE / "contestant.py", tool, architecture, *slides]


def output_of(command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def time_warm(tool, architecture, slides):
    """From the file to the scores. The first slide only warms up."""
    runs = json.loads(output_of(contest(tool, architecture, *slides)).splitlines()[-1])
    seconds, patches = zip(*runs[1:], strict=True)
    return Timing(tool, list(seconds), patches[0])


def time_cold(tool, commands):
    """Whole commands, with their start-up."""
    seconds = []
    for command in commands:
        start = perf_counter()
        output_of(command)
        seconds.append(perf_counter() - start)
    return Timing(tool, seconds)
