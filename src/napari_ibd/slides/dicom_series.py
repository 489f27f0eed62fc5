"""Which DICOM files make up one slide: those of a folder that share a series."""

import warnings
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from napari_ibd.core.errors import SlideError
from napari_ibd.slides.source import COPY_AGAIN

SUFFIXES = {".dcm", ".dicom"}
WIDTH_TAG = 0x00480006
"""The last one needed. Those after it can run to many megabytes."""

# It would print a warning for each odd value in a header, which nobody can act on.
warnings.filterwarnings("ignore", category=UserWarning, module="pydicom")


@dataclass(frozen=True)
class Instance:
    path: Path
    series: str
    """Empty where the file cannot be read."""
    width: int
    """Of the pyramid level that it holds; 0 for a label, an overview or no slide at all."""


def is_dicom(path: Path) -> bool:
    """By its suffix. Archives name files by numbers alone, and those are known by their mark."""
    if path.suffix.lower() in SUFFIXES:
        return True
    if path.suffix.strip(".0123456789") or path.name == "DICOMDIR" or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return file.read(132).endswith(b"DICM")
    except OSError:
        return False


def series_in(folder: Path) -> list[list[Instance]]:
    """The files of each series in a folder itself. One that cannot be read stands alone."""
    series = defaultdict(list)
    for path in sorted(folder.glob("[!.]*")):
        if is_dicom(path) and path.is_file():
            instance = _instance(path, path.stat().st_mtime_ns)
            series[instance.series or path].append(instance)
    return list(series.values())


def series_at(path: Path) -> list[Instance]:
    """The series of a file, or the only one in a folder."""
    if path.is_file():
        own = _instance(path, path.stat().st_mtime_ns)
        series = [next((one for one in series_in(path.parent) if own in one), [own])]
    else:
        series = series_in(path)
    if damaged := [first.path for first, *_ in series if not first.series]:
        raise SlideError(f"{damaged[0]}: not DICOM, or damaged or cut off. {COPY_AGAIN}")
    if len(series) != 1:
        holds = f"{len(series)} DICOM series" if series else "no DICOM or OME-Zarr image"
        raise SlideError(f"{path}: this folder holds {holds}. Give one slide's file.")
    return series[0]


@lru_cache(2**16)
def _instance(path: Path, modified: int) -> Instance:
    from pydicom.filereader import read_partial

    try:
        with path.open("rb") as file:
            header = read_partial(file, lambda tag, *_: tag > WIDTH_TAG)
        is_level = "VOLUME" in header.get("ImageType", ())
        width = int(header.get("TotalPixelMatrixColumns", 0)) * is_level
        return Instance(path, str(header.SeriesInstanceUID), width)
    except Exception:  # A damaged header can fail in any way.
        return Instance(path, "", 0)
