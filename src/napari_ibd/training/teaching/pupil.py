"""The network whose last layer is taught: a frozen encoder, or a model to correct."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from pydantic import ValidationError
from torch import nn

from napari_ibd.core.errors import ModelError, in_brief
from napari_ibd.core.values import Array
from napari_ibd.inference.scores import DISTANCE, TINT, Scores
from napari_ibd.models.config import Feed, Finding, Rule, Training
from napari_ibd.models.encoders import load_encoder
from napari_ibd.models.model import Model
from napari_ibd.models.network import Device
from napari_ibd.models.split import SplitNetwork
from napari_ibd.training.recipes import IMAGENET_RESNET18

FEED = Feed(size=224, mpp=256 / 224)
"""The 256 µm grid that a study has with no model, at the size that the encoder knows."""


class Pupil:
    """`weights` are always a change to the last layer, in calibrated log-odds."""

    def __init__(self, finding: str, base: Model | None, device: Device) -> None:
        self.base, self.device = base, device
        self.source = base or load_encoder(IMAGENET_RESNET18, FEED)
        """What makes the embeddings. With no base it is the same for every finding."""
        self.fingerprint = self.source.fingerprint()
        self.number, self.column = _locate(base, finding) if base else (0, 0)
        self.model = base or _named(self.source, finding)
        self.config = self.model.config.networks[self.number]
        self.finding = self.config.findings[self.column]
        self.network: Any = self.model.networks[self.number]
        if not isinstance(self.network, SplitNetwork) or not _ends_linear(self.network):
            raise ModelError(
                f"{self.model.folder or self.model.config.name}: this kind of network cannot be "
                "corrected. Teach with no model."
            )
        feed = self.model.config.feed
        self.runner: Any = self.network.runner(feed, device)
        self.trial: Any = self.runner(np.zeros((1, feed.size, feed.size, 3), np.uint8), True)
        """Outputs for one blank patch, for their shapes."""
        self.no_change = np.zeros(_layers(self.network)[-1].in_features, np.float32)

    def inputs(self, embeddings: Array) -> tuple[Array, Array]:
        """What the last layer takes in, and the calibrated logits that it gives untaught."""
        *hidden, last = _layers(self.network)
        with torch.no_grad():
            features = nn.Sequential(*hidden).eval()(torch.from_numpy(embeddings))
            logits = last(features)[:, self.column].numpy()
        return features.numpy(), self.finding.calibration(logits).astype(np.float32)

    def rescored(self, scores: Scores, logits: Array, training: Training | None) -> Scores:
        """`source`'s scores, as from a model of this finding alone with these calibrated logits."""
        calibration, cells = self.finding.calibration, self.trial.cam.shape[2:]
        arrays = {
            "embedding-0": scores.arrays[f"embedding-{self.number}"],
            "cam-0": np.full((len(logits), 1, *cells), np.nan, np.float32),
            "logits-0": (logits[:, None] - calibration.shift) / calibration.scale,
        }
        arrays |= {name: scores.arrays[name] for name in scores.arrays.keys() & {DISTANCE, TINT}}
        if (attention := scores.arrays.get(f"attention-{self.number}")) is not None:
            arrays["attention-0"] = attention[:, [self.column]]
        network = self.config.model_copy(update={"findings": (self.finding,)})
        config = self.model.config.model_copy(update={"networks": (network,), "training": training})
        return Scores(config, scores.patches, scores.numbers, arrays)

    def load(self, network: Any, weights: Array) -> None:
        """Fold `weights` into a copy of the network, in place of any earlier ones."""
        untaught = _layers(self.network)[-1].weight.data[self.column]
        change = torch.from_numpy(weights / self.finding.calibration.scale)
        _layers(network)[-1].weight.data[self.column] = untaught + change

    def taught(self, weights: Array, finding: Finding, training: Training | None) -> Model:
        """A model of its own, in which any other finding is as it was."""
        networks, configs = list(self.model.networks), list(self.model.config.networks)
        networks[self.number] = deepcopy(self.network)
        self.load(networks[self.number], weights)
        findings = list(self.config.findings)
        findings[self.column] = finding
        configs[self.number] = self.config.model_copy(update={"findings": tuple(findings)})
        name = self.model.config.name
        name = f"{name.removesuffix('-corrected')}-corrected" if self.base else name
        changes = {"name": name, "networks": tuple(configs), "training": training}
        config = self.model.config.model_copy(update=changes)
        return Model(config, networks, summary=self.model.summary)


def _ends_linear(network: SplitNetwork) -> bool:
    return isinstance(_layers(network)[-1], nn.Linear)


def _layers(network: Any) -> list[Any]:
    return list(network.head) if isinstance(network.head, nn.Sequential) else [network.head]


def _locate(base: Model, name: str) -> tuple[int, int]:
    for number, network in enumerate(base.config.networks):
        for column, finding in enumerate(network.findings):
            if finding.name.casefold() == name.casefold():
                return number, column
    raise ModelError(
        f"{base.folder or base.config.name}: this model has no finding {name!r}, only "
        f"{', '.join(base.findings)}. Choose one of those, or teach with no model."
    )


def _named(encoder: Model, name: str) -> Model:
    try:
        # What people point at is mostly focal, and a majority of patches would never show it.
        finding = Finding(name=name, rule=Rule(kind="top-k"), negative=f"not {name}")
    except ValidationError as error:
        raise ModelError(f"Give the finding a short name ({in_brief(error)}).") from error
    network = encoder.config.networks[0].model_copy(update={"findings": (finding,)})
    changes = {"name": f"taught-{name}", "networks": (network,)}
    return replace(encoder, config=encoder.config.model_copy(update=changes))
