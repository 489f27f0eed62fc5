"""A study as files for other programs."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from napari_ibd.core.errors import IbdError
from napari_ibd.core.values import AnyPath, Reporter, silent
from napari_ibd.exchange.writers.order import Order
from napari_ibd.study.study import Study, as_study

SCORES = "scores. Analyse its slides with a model first"


@dataclass(frozen=True)
class Format:
    writer: str
    title: str
    holds: str
    needs: str = "results. Analyse its slides first"


FORMATS = {
    "csv": Format("tables", "Tables (CSV)", "Patches, sections, calls and ratings"),
    "qupath": Format("qupath", "QuPath GeoJSON", "Sections, patches, measurements and ratings"),
    "wsinfer": Format("wsinfer", "WSInfer tables", "Each patch's probabilities", SCORES),
    "clam": Format("clam", "CLAM files", "Each patch's place and embedding, as HDF5"),
    "ome-zarr": Format("ome_zarr", "Heatmaps (OME-Zarr)", "Probability and Grad-CAM", SCORES),
    "patches": Format(
        "patches",
        "Rated patches",
        "Folders of images, with a cohort table",
        "patch that is rated yes or no. Rate some first",
    ),
}


def export(
    study: Study | AnyPath,
    out: AnyPath,
    format: str = "csv",
    *,
    uncropped: bool = False,
    progress: Reporter = silent,
) -> list[Path]:
    """Write a study into the folder `out` in one of `FORMATS`, and return the files.

    `uncropped` is for a QuPath project that shows more than each slide's scanned area.
    """
    if format not in FORMATS:
        raise IbdError(f"There is no export format {format!r}. Use {', '.join(FORMATS)}.")
    study, chosen = as_study(study), FORMATS[format]
    writer = import_module(f"napari_ibd.exchange.writers.{chosen.writer}")
    if not (files := list(writer.write(Order(study, Path(out), uncropped, progress)))):
        raise IbdError(f"{study.folder}: nothing to export, as it has no {chosen.needs}.")
    return files
