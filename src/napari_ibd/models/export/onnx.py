"""ONNX, with the pixel scaling and the calibration inside."""

import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from napari_ibd.core.errors import ModelError, in_brief
from napari_ibd.core.files import whole
from napari_ibd.models.export.portable import Portable, cautions, check
from napari_ibd.models.model import Model

OPSET = 18


class _FromPixels(nn.Module):
    def __init__(self, model: Model, findings: Sequence[str]) -> None:
        super().__init__()
        feed, self.network = model.config.feed, Portable(model, findings)
        self.mean = nn.Buffer(torch.tensor(feed.mean).float().view(3, 1, 1))
        self.std = nn.Buffer(torch.tensor(feed.std).float().view(3, 1, 1))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.network((pixels - self.mean) / self.std)
        return logits, logits.sigmoid()


def write(model: Model, out: Path, findings: Sequence[str]) -> list[Path]:
    feed, module = model.config.feed, _FromPixels(model, findings).eval()
    path = out if out.suffix.lower() == ".onnx" else out / "model.onnx"
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):  # Torch warns of its own deprecations.
            program = torch.onnx.export(
                module,
                (torch.zeros(2, 3, feed.size, feed.size),),
                input_names=["pixels"],
                output_names=["logits", "probabilities"],
                dynamic_shapes=({0: "patches"},),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise ModelError(
            f"{model.folder or model.config.name}: torch cannot write it as ONNX "
            f"({in_brief(error)}). Export it for WSInfer."
        ) from error
    assert program is not None
    assert program.exported_program is not None
    exported = program.exported_program.module()
    check(model, findings, lambda pixels: exported(pixels)[1])
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with the paths of this computer.
    program.model.doc_string = " ".join(cautions(model))
    program.model.metadata_props.update(
        findings=json.dumps(list(findings)), mpp=str(feed.mpp), pixels="RGB, 0 to 1, NCHW"
    )
    with whole(path) as draft:
        program.save(draft, external_data=False)
    return [path]
