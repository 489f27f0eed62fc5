"""A model as one plain torch module, and the check that an export of it gives our answers."""

from collections.abc import Callable, Sequence
from copy import deepcopy

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from napari_ibd.core.errors import ModelError
from napari_ibd.core.values import NOT_FOR_DIAGNOSIS
from napari_ibd.models.devices import choose_device
from napari_ibd.models.model import Model
from napari_ibd.models.probes import probe_images
from napari_ibd.models.section_cnn import ELU
from napari_ibd.models.split import SplitNetwork

TOLERANCE = 1e-3


class Portable(nn.Module):
    """From the network's input to the calibrated logits of these findings."""

    def __init__(self, model: Model, findings: Sequence[str]) -> None:
        super().__init__()
        pairs = zip(model.config.networks, model.networks, strict=True)
        needed = [(own, net) for own, net in pairs if {f.name for f in own.findings} & {*findings}]
        self.networks = nn.ModuleList(_plain(model, network) for _, network in needed)
        every = [finding for own, _ in needed for finding in own.findings]
        columns = [[finding.name for finding in every].index(name) for name in findings]
        self.columns = nn.Buffer(torch.tensor(columns))
        self.scale = nn.Buffer(torch.tensor([float(every[n].calibration.scale) for n in columns]))
        self.shift = nn.Buffer(torch.tensor([float(every[n].calibration.shift) for n in columns]))
        self.eval().requires_grad_(False)

    def forward(self, inputs: Tensor) -> Tensor:
        logits = torch.cat([network(inputs) for network in self.networks], 1)
        return logits.index_select(1, self.columns) * self.scale + self.shift


def _plain(model: Model, network: object) -> nn.Module:
    if not isinstance(network, SplitNetwork):
        raise ModelError(
            f"{model.folder or model.config.name}: runs in TensorFlow, so it cannot be exported "
            "from here. Export its Keras file with Keras."
        )
    plain = deepcopy(network).cpu()
    for name, layer in list(plain.named_modules()):
        if isinstance(layer, ELU):  # Ours is Python, which no other program can call.
            plain.set_submodule(name, nn.ELU())
    return plain


def check(model: Model, findings: Sequence[str], exported: Callable[[Tensor], Tensor]) -> None:
    """`exported` takes RGB from 0 to 1 and gives probabilities. A trace can go wrong in silence."""
    config, cpu = model.config, choose_device("cpu")
    pixels = probe_images(config.feed.size)[1::3]
    logits = np.hstack([n.runner(config.feed, cpu)(pixels, False).logits for n in model.networks])
    ours = {f.name: expit(f.calibration(z)) for f, z in zip(config.findings, logits.T, strict=True)}
    theirs = exported(torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255).numpy(force=True)
    if not (gap := np.abs(theirs.T - [ours[name] for name in findings]).max()) <= TOLERANCE:
        raise ModelError(
            f"{model.folder or config.name}: exported, its probabilities would be off by "
            f"{gap:.2g}. Use another format, or train on another encoder."
        )


def cautions(model: Model) -> list[str]:
    """What napari-ibd enforces, and no other program will."""
    training, found = model.config.training, [f"{NOT_FOR_DIAGNOSIS}."]
    if training is None:
        return [*found, "It is untrained, so its answers mean nothing."]
    if training.synthetic:
        found.append("It was trained on synthetic slides, and means nothing on real ones.")
    if training.sites:
        found.append(f"It was trained on {', '.join(training.sites)} only.")
    return found
