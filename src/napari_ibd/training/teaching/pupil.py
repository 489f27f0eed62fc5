"""The network whose last layer is taught: a frozen encoder, or a model to correct."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from napari_ibd.core.errors import ModelError
from napari_ibd.core.values import Array
from napari_ibd.inference.scores import Scores
from napari_ibd.models.config import Feed, Finding, ModelConfig, Rule
from napari_ibd.models.encoders import load_encoder
from napari_ibd.models.model import Model
from napari_ibd.models.split import SplitNetwork
from napari_ibd.training.recipes import IMAGENET_RESNET18

FEED = Feed(size=224, mpp=256 / 224)
"""The 256 µm grid that a study has with no model, at the size that the encoder knows."""


class Pupil:
    def __init__(self, finding: str, base: Model | None) -> None:
        self.source = base or load_encoder(IMAGENET_RESNET18, FEED)
        """What makes the embeddings. With no base it is the same for every finding."""
        self.fingerprint = self.source.fingerprint()
        self.number, self.column = _locate(base, finding) if base else (0, 0)
        self.model = base or _named(self.source, finding)
        self.config = self.model.config.networks[self.number]
        self.finding = self.config.findings[self.column]
        self.network: Any = self.model.networks[self.number]
        if not isinstance(self.network, SplitNetwork):
            raise ModelError(
                f"{self.model.config.name}: this kind of network cannot be corrected. "
                "Teach with no model."
            )

    def inputs(self, embeddings: Array) -> tuple[Array, Array]:
        """What the last layer takes in, and the calibrated logits that it gives today."""
        *hidden, last = _layers(self.network)
        with torch.no_grad():
            features = nn.Sequential(*hidden).eval()(torch.from_numpy(embeddings))
            logits = last(features)[:, self.column].numpy()
        return features.numpy(), self.finding.calibration(logits).astype("f4")

    def own(self, scores: Scores, kind: str) -> Array | None:
        """This finding's part of one of the arrays that `source` gave."""
        values = scores.arrays.get(f"{kind}-{self.number}")
        return values if values is None or kind == "embedding" else values[:, [self.column]]

    def alone(self, **changes: Any) -> ModelConfig:
        """The config of a model with no other finding."""
        network = self.config.model_copy(update={"findings": (self.finding,)})
        return self.model.config.model_copy(update={"networks": (network,), **changes})

    def load(self, network: Any, weights: Array) -> None:
        """Give a copy of the network the finding's last layer, with `weights` added."""
        old, new = _layers(self.network)[-1], _layers(network)[-1]
        change = torch.from_numpy(weights / self.finding.calibration.scale)
        new.weight.data[self.column] = old.weight.data[self.column] + change[:-1]
        new.bias.data[self.column] = old.bias.data[self.column] + change[-1]

    def taught(self, weights: Array, cam_scale: float | None, **changes: Any) -> Model:
        networks, configs = list(self.model.networks), list(self.model.config.networks)
        networks[self.number] = deepcopy(self.network)
        self.load(networks[self.number], weights)
        findings = list(self.config.findings)
        findings[self.column] = self.finding.model_copy(update={"cam_scale": cam_scale})
        configs[self.number] = self.config.model_copy(update={"findings": tuple(findings)})
        changes |= {"networks": tuple(configs)}
        return Model(self.model.config.model_copy(update=changes), networks)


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
    # What people point at is mostly focal, and a majority of patches would never show it.
    finding = Finding(name=name, rule=Rule(kind="top-k"))
    network = encoder.config.networks[0].model_copy(update={"findings": (finding,)})
    changes = {"name": f"taught-{name}", "networks": (network,)}
    return replace(encoder, config=encoder.config.model_copy(update=changes))
