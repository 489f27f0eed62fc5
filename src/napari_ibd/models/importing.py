"""Another program's model as one of ours."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from napari_ibd.core.errors import ModelError
from napari_ibd.core.values import AnyPath
from napari_ibd.models.keras.importer import import_keras
from napari_ibd.models.model import Model, check_destination
from napari_ibd.models.wsinfer import config as wsinfer
from napari_ibd.models.wsinfer.importer import import_wsinfer


def import_model(
    path: AnyPath,
    out: AnyPath | None = None,
    *,
    mpp: float | None = None,
    input_range: str | None = None,
    findings: Sequence[str] = (),
    size: int | None = None,
    overlap: float = 0,
) -> Model:
    """A Keras file or a WSInfer model's folder as a model, saved to `out` if that is given.

    `findings` names the outputs in order. Keras files need `mpp` and `input_range` ("0-1" or
    "0-255"), as none holds them, and `size` if the model takes any size.
    """
    path, findings = Path(path), [findings] if isinstance(findings, str) else findings
    if out is not None:
        check_destination(Path(out))
    if not (config := wsinfer_config(path)):
        model = import_keras(path, mpp, input_range, findings, size, overlap)
    elif mpp or input_range or size:
        raise ModelError(
            f"{config}: says how the model is fed. Leave out --mpp, --input-range and --size."
        )
    else:
        model = import_wsinfer(config, config.resolve().parent.name, findings, overlap)
    if out is not None:
        named = model.config.model_copy(update={"name": Path(out).resolve().name})
        (model := replace(model, config=named)).save(out)
    return model


def wsinfer_config(path: Path) -> Path | None:
    """Where the config is, if this is a WSInfer model's folder or one of the files in it."""
    if path.suffix == ".json":
        return path
    folder = path.parent if path.name in (wsinfer.WEIGHTS, wsinfer.SCRIPT) else path
    return folder / wsinfer.CONFIG if (folder / wsinfer.CONFIG).is_file() else None
