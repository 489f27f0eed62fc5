"""Choosing the format and the findings."""

from collections.abc import Sequence
from pathlib import Path

from napari_ibd.core.errors import ModelError
from napari_ibd.core.values import AnyPath
from napari_ibd.models.export import onnx, wsinfer
from napari_ibd.models.model import Model, load_model

WRITERS = {"onnx": onnx.write, "wsinfer": wsinfer.write, "qupath": wsinfer.write}


def export_model(
    model: Model | AnyPath, out: AnyPath, format: str | None = None, findings: Sequence[str] = ()
) -> list[Path]:
    """Write a model as "onnx", or for "wsinfer" and QuPath, and return what was written.

    With no `format`, an `out` that ends in .onnx is ONNX, and any other is for WSInfer.
    """
    out = Path(out)
    format = format or ("onnx" if out.suffix.lower() == ".onnx" else "wsinfer")
    if format not in WRITERS:
        raise ModelError(f"There is no model format {format!r}. Use onnx or wsinfer.")
    model = model if isinstance(model, Model) else load_model(model)
    if stain := model.config.feed.stain:
        raise ModelError(
            f"{model.folder or model.config.name}: takes slides whose stain is normalised "
            f"({stain}), which other programs do not do. Train it again without that."
        )
    findings = [findings] if isinstance(findings, str) else list(dict.fromkeys(findings))
    if unknown := [name for name in findings if name not in model.findings]:
        raise ModelError(
            f"{model.folder or model.config.name}: has no finding {unknown[0]!r}. "
            f"Choose from {', '.join(model.findings)}."
        )
    return WRITERS[format](model, out, findings or model.findings)
