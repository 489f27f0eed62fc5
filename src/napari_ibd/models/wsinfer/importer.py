"""From a WSInfer model's folder to a model. Its TorchScript, which is code, is never opened."""

from collections.abc import Sequence
from pathlib import Path

import timm
from safetensors import SafetensorError
from safetensors.torch import load_file

from napari_ibd.core.errors import ModelError, in_brief
from napari_ibd.models.config import Finding, ModelConfig, NetworkConfig, Training
from napari_ibd.models.model import Model, build_network
from napari_ibd.models.probes import cam_cells
from napari_ibd.models.wsinfer import networks
from napari_ibd.models.wsinfer.config import WEIGHTS, WsinferConfig

IMPORTED = "imported from WSInfer"
"""What stands for the recipe."""


def import_wsinfer(path: Path, name: str, findings: Sequence[str], overlap: float) -> Model:
    """`path` is its config, which lies beside its weights."""
    try:
        given = WsinferConfig.read(path)
        feed = given.feed(overlap)
        network = NetworkConfig(
            architecture="wsinfer",
            options={"name": given.architecture},
            findings=tuple(Finding(name=name) for name in _names(path, given, findings)),
            cam_origin=0,
            cam_step=1,
        )
        training = Training(recipe=IMPORTED, settings={"architecture": given.architecture})
        config = ModelConfig(name=name, feed=feed, networks=(network,), training=training)
    except (OSError, ValueError) as error:
        raise ModelError(
            f"{path}: not the config of a WSInfer model ({in_brief(error)}). Give the folder "
            "as WSInfer's zoo has it."
        ) from error
    weights = path.with_name(WEIGHTS)
    _check(given.architecture, weights)
    try:
        built = build_network(network)
        networks.load(built, load_file(weights))
        network = network.model_copy(update=cam_cells(built, feed))
    except (OSError, SafetensorError, RuntimeError, ValueError, AssertionError) as error:
        raise ModelError(
            f"{weights}: not the weights of a {given.architecture} for {given.num_classes} classes "
            f"and {feed.size} px ({in_brief(error)}). Check the config, or download them again."
        ) from error
    return Model(config.model_copy(update={"networks": (network,)}), [built])


def _names(path: Path, given: WsinferConfig, findings: Sequence[str]) -> Sequence[str]:
    if findings and len(findings) != given.num_classes:
        raise ModelError(
            f"{path}: has the classes {', '.join(given.class_names)}. "
            "Give one --finding for each, in order."
        )
    return findings or given.class_names


def _check(architecture: str, weights: Path) -> None:
    if not weights.is_file():
        raise ModelError(
            f"{weights.parent}: has no {WEIGHTS}, and TorchScript is code that is not run here. "
            "Download that file too, or save the network's state_dict with safetensors."
        )
    if architecture not in networks.OWN and architecture not in timm.list_models():
        raise ModelError(
            f"{weights.parent}: its architecture {architecture[:60]!r} is unknown. "
            f"Use a model of {', '.join(networks.OWN)}, or of any architecture in timm."
        )
