"""Makes the demo's model: `python -m napari_ibd.demo.training FOLDER_FOR_THE_SLIDES`."""

import subprocess
import sys
from pathlib import Path

from napari_ibd.demo.cohort import FINDINGS, write_cohort
from napari_ibd.demo.run import MODEL

SEEDS = range(1000, 1096)
"""Those below 1000 are never trained on."""
SETTINGS = "rate=2e-3 decay=0.85 batch=8 l1=0 dropout=0 flips=1 balance=1 padding=glass keep=loss"
"""They learn in twelve epochs, where the published settings take up to 300."""


def make_model(folder: Path) -> None:
    if not (cohort := folder / "cohort.csv").exists():
        write_cohort(folder, SEEDS)
    command = ["train", str(cohort), "--recipe=section-cnn", "--folds=0", "--epochs=12"]
    command += [f"--finding={finding}" for finding in FINDINGS]
    command += [f"--set={setting}" for setting in SETTINGS.split()]
    subprocess.run([sys.executable, "-m", "napari_ibd", *command, f"--out={MODEL}"], check=True)


if __name__ == "__main__":
    make_model(Path(sys.argv[1]))
