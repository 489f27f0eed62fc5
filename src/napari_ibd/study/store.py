"""A slide's stages on disk, each one zipped Zarr group that is written whole or not at all."""

import json
import zlib
from collections.abc import Callable
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import zarr
from zarr.storage import ZipStore

from napari_ibd.core.errors import StudyError, in_brief
from napari_ibd.core.files import whole
from napari_ibd.core.geometry import Frame, Grid
from napari_ibd.core.values import Array
from napari_ibd.inference.scores import Scores
from napari_ibd.models.config import ModelConfig
from napari_ibd.tissue.grid import Patches, TissueRule
from napari_ibd.tissue.tissue import Tissue

METHOD = 3
"""Raise it when the same input would give other tissue or scores, so that they are made anew."""
RASTERS = ("labels", "fragments", "section_of", "white", "cellularity")
LARGE = ("cam-", "embedding-")
_COLUMNS = ["x", "y", "size", "section", "fragment", "tissue", "cellularity", "excluded"]


def stage_name(stage: str, *inputs: object) -> str:
    """A file name that changes with anything that went into the stage."""
    return f"{stage}-{sha256(json.dumps([METHOD, *inputs]).encode()).hexdigest()[:16]}.zarr.zip"


def write_tissue(path: Path, tissue: Tissue) -> None:
    facts = {"frame": asdict(tissue.frame), "mpp": tissue.mpp, "classes": tissue.classes}
    _write(path, facts | {"notes": tissue.notes}, {name: getattr(tissue, name) for name in RASTERS})


def read_tissue(path: Path) -> Tissue:
    facts, arrays = _read(path, lambda name: True)
    frame, classes, notes = Frame(**facts["frame"]), tuple(facts["classes"]), tuple(facts["notes"])
    return Tissue(frame=frame, mpp=facts["mpp"], classes=classes, notes=notes, **arrays)


def write_scores(path: Path, scores: Scores) -> None:
    table = scores.patches.table
    codes, reasons = pd.factorize(table["excluded"])
    facts = {
        "model": scores.model and scores.model.model_dump(mode="json"),
        "grid": asdict(scores.patches.grid),
        "rule": scores.patches.rule.model_dump(),
        "columns": _COLUMNS,
        "reasons": list(reasons),
        "made": scores.made,
    }
    patches = table.assign(excluded=codes)[_COLUMNS].to_numpy(float)
    _write(path, facts, {"patches": patches, "numbers": scores.numbers, **scores.arrays})


def read_scores(path: Path, *, tables_only: bool = False) -> Scores:
    facts, arrays = _read(path, lambda name: not (tables_only and name.startswith(LARGE)))
    table = pd.DataFrame(arrays.pop("patches"), columns=facts["columns"])
    table = table.astype(dict.fromkeys(table.columns.drop(["tissue", "cellularity"]), int))
    table["excluded"] = np.array(facts["reasons"])[table["excluded"]]
    grid = Grid(**facts["grid"] | {"frame": Frame(**facts["grid"]["frame"])})
    model = facts["model"] and ModelConfig.model_validate(facts["model"])
    patches = Patches(grid, table, TissueRule(**facts["rule"]))
    return Scores(model, patches, arrays.pop("numbers"), arrays, facts["made"])


def _write(path: Path, facts: dict[str, Any], arrays: dict[str, Array]) -> None:
    with whole(path) as draft, ZipStore(draft, mode="w") as store:
        group = zarr.create_group(store, attributes=facts)
        for name, array in arrays.items():
            group.create_array(name, data=array, chunks=tuple(max(n, 1) for n in array.shape))


def _read(path: Path, wanted: Callable[[str], bool]) -> tuple[dict[str, Any], dict[str, Any]]:
    try:
        with ZipStore(path, mode="r") as store:
            group = zarr.open_group(store, mode="r", zarr_format=3, use_consolidated=False)
            return dict(group.attrs), {n: array[...] for n, array in group.arrays() if wanted(n)}
    except (OSError, BadZipFile, ValueError, zlib.error) as error:
        raise StudyError(
            f"{path}: this stored result cannot be read ({in_brief(error)}). "
            "Analyse the slide again."
        ) from error
