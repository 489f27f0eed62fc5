"""Opening a Keras file: HDF5 or zip, told by its bytes, as Keras 2 wrote both as `.keras`."""

import json
import shutil
import warnings
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile, is_zipfile

from napari_ibd.core.errors import ModelError, in_brief
from napari_ibd.models.keras.description import vetted
from napari_ibd.models.keras.libraries import keras, require_extra

RESAVE = "Load it where it was made, and save it whole: as .keras in Keras 3, or .h5 in Keras 2."


@dataclass(frozen=True)
class KerasFile:
    model: Any
    loss: str
    """What the file says of the loss that it was trained with, in lower case."""


def open_keras(path: Path) -> KerasFile:
    if path.name == "saved_model.pb" or (path / "saved_model.pb").exists():
        raise ModelError(f"{path}: a SavedModel, whose layers cannot be read. {RESAVE}")
    if not path.is_file():
        raise ModelError(f"{path}: no such file. Give a Keras model, as .h5 or .keras.")
    require_extra(path)
    import h5py

    try:
        with TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            copy, loss = (_copy_hdf5 if h5py.is_hdf5(path) else _copy_zip)(path, Path(scratch))
            return KerasFile(keras().models.load_model(copy, compile=False), str(loss).lower())
    except ModelError:
        raise
    except Exception as error:  # Keras and h5py raise all kinds.
        raise ModelError(f"{path}: cannot be read ({in_brief(error)}). {RESAVE}") from error


def _copy_hdf5(path: Path, scratch: Path) -> tuple[Path, Any]:
    """Keras loads a copy that holds the vetted description, never the file itself."""
    import h5py

    copy = shutil.copyfile(path, scratch / "model.h5")
    with h5py.File(copy, "r+") as file:
        if "model_config" not in file.attrs:
            raise ModelError(f"{path}: holds no layers, at most their weights. {RESAVE}")
        file.attrs["model_config"] = _vetted(path, json.loads(file.attrs["model_config"]))
        return copy, json.loads(file.attrs.get("training_config", "{}")).get("loss")


def _copy_zip(path: Path, scratch: Path) -> tuple[Path, Any]:
    if not is_zipfile(path):
        raise ModelError(f"{path}: not a Keras model, or cut short. Give a .h5 or .keras file.")
    with ZipFile(path) as archive:
        description = json.loads(archive.read("config.json"))
        (scratch / "config.json").write_text(_vetted(path, description), encoding="utf-8")
        archive.extract("model.weights.h5", scratch)
    return scratch, (description.get("compile_config") or {}).get("loss")


def _vetted(path: Path, description: Any) -> str:
    try:
        return json.dumps(vetted(description))
    except ValueError as error:
        raise ModelError(
            f"{path}: refused, as {error}. Replace it with Keras's standard layers and save again."
        ) from error
