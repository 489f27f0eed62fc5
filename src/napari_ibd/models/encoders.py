"""Pretrained encoders, by timm's name for them or from a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import constants as hub
from huggingface_hub import try_to_load_from_cache
from safetensors import SafetensorError
from torch import nn

from napari_ibd.core.errors import ModelError, in_brief
from napari_ibd.models.config import Feed, Finding, ModelConfig, NetworkConfig
from napari_ibd.models.model import Model, build_network
from napari_ibd.models.probes import cam_cells
from napari_ibd.models.resnet import ResNet18

DAY_S = 24 * 3600
_PLAIN = {"in_chans": 3, "num_classes": 0, "global_pool": "avg"}
_PLACEHOLDER = (Finding(name="none"),)


def load_encoder(name: str, feed: Feed) -> Model:
    """A model that gives embeddings of patches cut as `feed` says. It has yet to get a head."""
    try:
        return _as_model(_pretrained(name, feed.size), feed)
    except (OSError, ValueError, KeyError, RuntimeError, AssertionError, SafetensorError) as error:
        raise ModelError(
            f"{name}: this encoder cannot be loaded at {feed.size} px ({in_brief(error)}). Check "
            f"the name and the connection. Offline, copy {hub.HF_HUB_CACHE} from a computer that "
            "has used it, or train with a folder that holds timm's config.json and weights."
        ) from error


def with_heads(encoder: Model, heads: Sequence[nn.Module], findings: Sequence[Finding]) -> Model:
    """The encoder under one head for each finding: a `linear` layer, and perhaps a `gate`."""
    config = encoder.config.networks[0]
    gates = [head.get_submodule("gate") for head in heads if hasattr(head, "gate")]
    options = config.options | ({"attention": True} if gates else {})
    config = config.model_copy(update={"findings": tuple(findings), "options": options})
    network = build_network(config)
    network.trunk.load_state_dict(trunk_weights(encoder))
    for name, stacked in network.head.named_parameters():
        stacked.data = torch.cat([head.get_parameter(f"linear.{name}").data for head in heads])
    if gates:
        network.attention.load_state_dict(nn.ModuleList(gates).state_dict())
    return Model(encoder.config.model_copy(update={"networks": (config,)}), [network])


def trunk_weights(encoder: Model) -> dict[str, Any]:
    weights = encoder.networks[0].state_dict().items()
    return {name.removeprefix("trunk."): w for name, w in weights if name.startswith("trunk.")}


def _pretrained(name: str, size: int) -> Any:
    from timm.models import create_model, resolve_model_input_args

    # People set years to mean no limit, which overflows the socket's timer.
    hub.HF_HUB_ETAG_TIMEOUT = min(hub.HF_HUB_ETAG_TIMEOUT, DAY_S)
    arguments = resolve_model_input_args(_source(name), {"input_size": (3, size, size)})
    arguments.update(pretrained=True, num_classes=0)
    return create_model(**arguments)


def _source(name: str) -> str:
    """As timm spells it. Once an encoder is downloaded, the hub is not asked again."""
    if Path(name).is_dir():
        return f"local-dir:{name}"
    if "/" not in name or ":" in name:
        return name
    cached = try_to_load_from_cache(name, "model.safetensors")
    return f"local-dir:{Path(cached).parent}" if isinstance(cached, str) else f"hf-hub:{name}"


def _as_model(source: Any, feed: Feed) -> Model:
    from timm.models import get_model_args

    facts, arguments = source.pretrained_cfg, get_model_args(source)
    feed = feed.model_copy(update={"mean": tuple(facts["mean"]), "std": tuple(facts["std"])})
    config = NetworkConfig(
        architecture="resnet18",
        findings=_PLACEHOLDER,
        cam_origin=ResNet18.CAM_ORIGIN,
        cam_step=ResNet18.CAM_STEP,
    )
    if (facts["architecture"], arguments) == ("resnet18", _PLAIN):
        network = build_network(config)
        network.trunk.load_state_dict(source.state_dict())
    else:
        options = {"name": facts["architecture"], "arguments": arguments}
        config = config.model_copy(update={"architecture": "timm", "options": options})
        network = build_network(config)
        network.trunk.model.load_state_dict(source.state_dict())
        config = config.model_copy(update=cam_cells(network, feed))
    # With no chance left in it, the fingerprint names the encoder's embeddings.
    for weights in network.head.parameters():
        nn.init.zeros_(weights)
    return Model(ModelConfig(name=facts["architecture"], feed=feed, networks=(config,)), [network])
