"""Any timm model as the encoder under a linear head."""

from collections.abc import Callable
from math import isqrt
from typing import Any

import timm
import torch
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn

from napari_ibd.models.attention import GatedAttention
from napari_ibd.models.split import SplitNetwork


class TimmNetwork(SplitNetwork):
    """Built from timm's own registry, so a saved model needs no download."""

    trunk: _Encoder

    def __init__(
        self, findings: int, name: str, arguments: dict[str, Any], attention: bool = False
    ) -> None:
        if not timm.is_model(name):
            raise ValueError(f"timm has no architecture {name!r}")
        model: Any = timm.create_model(name, pretrained=False, **_without_files(arguments))
        trunk = _Transformer(model) if isinstance(model, VisionTransformer) else _Encoder(model)
        width = model.head_hidden_size
        gates = GatedAttention(width, findings) if attention else None
        super().__init__(trunk, _Call(trunk.embed), nn.Linear(width, findings), gates)

    def as_map(self, features: Tensor) -> Tensor:
        model = self.trunk.model
        if features.ndim == 3:
            tokens = features[:, getattr(model, "num_prefix_tokens", 0) :]
            features = torch.unflatten(tokens, 1, (isqrt(tokens.shape[1]), -1))
        elif getattr(model, "output_fmt", "NCHW") == "NCHW":
            return features
        return features.permute(0, 3, 1, 2)


def _without_files(arguments: dict[str, Any]) -> dict[str, Any]:
    """A model's config may shape the network, but not make timm open a file."""
    loaders = ("pretrained", "checkpoint", "cache")
    return {name: value for name, value in arguments.items() if not name.startswith(loaders)}


class _Encoder(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, inputs: Tensor) -> Any:
        return self.model.forward_features(inputs)

    def embed(self, features: Tensor) -> Any:
        return self.model.forward_head(features, pre_logits=True)


class _Transformer(_Encoder):
    """Split before the last block: after it, no gradient leads from class token to image."""

    def forward(self, inputs: Tensor) -> Any:
        model = self.model
        return model.blocks[:-1](model.norm_pre(model._pos_embed(model.patch_embed(inputs))))

    def embed(self, features: Tensor) -> Any:
        return super().embed(self.model.norm(self.model.blocks[-1](features)))


class _Call(nn.Module):
    """A method as a layer, whose weights are stored once, with the method's owner."""

    def __init__(self, method: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.method = method

    def forward(self, inputs: Tensor) -> Tensor:
        return self.method(inputs)
