"""Folders that WSInfer and QuPath's extension run. Both take a softmax, so one for each finding."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.transforms.functional import normalize

from napari_ibd.core.errors import ModelError
from napari_ibd.core.files import file_name, whole
from napari_ibd.models.export.portable import Portable, cautions, check
from napari_ibd.models.model import Model
from napari_ibd.models.wsinfer.config import CONFIG, SCRIPT, WsinferConfig

TRACER = "torch.jit._trace:trace"
"""Private since torch 2.16, and the only way left to the TorchScript that both programs need."""


class _TwoClasses(Portable):
    """[0, z], whose softmax is the sigmoid of z."""

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.pad(super().forward(inputs), (1, 0))


def write(model: Model, out: Path, findings: Sequence[str]) -> list[Path]:
    folders = {name: out / file_name(name) if len(findings) > 1 else out for name in findings}
    for folder in folders.values():
        if folder.is_file() or ((folder / CONFIG).exists() and not (folder / SCRIPT).exists()):
            raise ModelError(f"{folder}: holds something else already. Choose another folder.")
    for finding, folder in folders.items():
        _write(model, folder, finding)
    return list(folders.values())


def _write(model: Model, folder: Path, finding: str) -> None:
    feed = model.config.feed
    script = _traced(_TwoClasses(model, [finding]), torch.zeros(2, 3, feed.size, feed.size))
    check(
        model, [finding], lambda rgb: script(normalize(rgb, feed.mean, feed.std)).softmax(1)[:, 1:]
    )
    config = WsinferConfig.of(feed, "napari-ibd", [f"not {finding}", finding])
    about = f"# {model.config.name}: {finding}\n\nFrom napari-ibd. {' '.join(cautions(model))}\n"
    with whole(folder, keep=True) as draft:
        draft.mkdir()
        (draft / SCRIPT).write_bytes(script.save_to_buffer())
        (draft / CONFIG).write_text(config.model_dump_json(indent=2, exclude_none=True), "utf-8")
        (draft / "README.md").write_text(about, "utf-8")


def _traced(module: nn.Module, example: Tensor) -> Any:
    try:
        trace = resolve_name(TRACER)
    except (ImportError, AttributeError) as error:
        raise ModelError(
            f"torch {torch.__version__} no longer writes TorchScript, which WSInfer needs. "
            "Export where torch 2.16 is installed, or as ONNX."
        ) from error
    with warnings.catch_warnings(action="ignore"):  # The result is checked instead.
        return trace(module, example, check_trace=False)
