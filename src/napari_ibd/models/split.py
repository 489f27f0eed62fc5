"""A torch network as a trunk and a head, so that one pass gives Grad-CAM too."""

import re
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from functools import cache
from threading import Lock

import torch
from torch import Tensor, nn

from napari_ibd.core.values import Pixels
from napari_ibd.models.config import Feed
from napari_ibd.models.network import Device, Outputs, Runner

_gpu_turn = Lock()


class SplitNetwork(nn.Module):
    """input -`trunk`-> feature map -`pool`-> embedding -`head`-> logits.

    Grad-CAM is taken on the feature map, so no gradient passes through the trunk.
    """

    def __init__(
        self, trunk: nn.Module, pool: nn.Module, head: nn.Module, attention: nn.Module | None = None
    ) -> None:
        super().__init__()
        self.trunk, self.pool, self.head, self.attention = trunk, pool, head, attention

    def forward(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.head(self.pool(self.trunk(inputs)))
        return logits

    def as_map(self, features: Tensor) -> Tensor:
        """The trunk's output, or its gradient, as (patches, channels, rows, columns)."""
        return features

    def speed_up(self, device: Device) -> None:
        """Rearrange this copy for inference only, with the same answers."""

    def runner(self, feed: Feed, device: Device) -> Runner:
        network = deepcopy(self).eval().requires_grad_(False)
        network.speed_up(device)
        network.to(device.name, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return TorchRunner(network, feed, device)


def turn_on(device: str) -> AbstractContextManager[object]:
    """Threads take turns on a GPU."""
    return nullcontext() if device == "cpu" else _gpu_turn


def is_out_of_memory(error: Exception) -> bool:
    """Only CUDA has an exception of its own for this. The words are MPS's, POSIX's and Windows'."""
    said = re.search("out of memory|can't allocate memory|not enough memory", str(error))
    return isinstance(error, MemoryError) or said is not None


def as_input(pixels: Tensor, feed: Feed) -> Tensor:
    """A uint8 batch as the network's input, on the same device and with channels last."""
    scale, shift = _row_scaling(feed.mean, feed.std, pixels.shape[2], pixels.device)
    rows = pixels.flatten(2).float().mul_(scale).sub_(shift)
    return rows.view(pixels.shape).permute(0, 3, 1, 2)


@cache
def _row_scaling(
    mean: tuple[float, ...], std: tuple[float, ...], width: int, device: torch.device
) -> Tensor:
    """For whole rows at a time, as a loop over three channels cannot be vectorised."""
    means, stds = torch.tensor([mean, std]).repeat(1, width)
    return torch.stack([1 / (255 * stds), means / stds]).to(device)


class TorchRunner:
    def __init__(self, network: SplitNetwork, feed: Feed, device: Device) -> None:
        self.network, self.feed = network, feed
        self.device = torch.device(device.name)
        self.half = device.precision == "fp16"

    def __call__(self, pixels: Pixels, cam: bool) -> Outputs:
        batch = torch.from_numpy(pixels)
        try:
            if self.device.type == "cuda":
                batch = batch.pin_memory()
            with turn_on(self.device.type):
                return self._run(batch.to(self.device, non_blocking=batch.is_pinned()), cam)
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise MemoryError(str(error)) from None
            raise

    def _run(self, batch: Tensor, cam: bool) -> Outputs:
        network = self.network
        with torch.no_grad(), torch.autocast(self.device.type, torch.float16, enabled=self.half):
            features = network.trunk(as_input(batch, self.feed))
        with torch.set_grad_enabled(cam):
            features = features.float().requires_grad_(cam)
            embedding = network.pool(features)
            logits = network.head(embedding)
            maps = self.grad_cam(features, logits) if cam else None
        attention = None if network.attention is None else network.attention(embedding)
        answers = (logits, embedding, maps, attention)
        return Outputs(*(a if a is None else a.numpy(force=True) for a in answers))  # type: ignore[arg-type]

    def grad_cam(self, features: Tensor, logits: Tensor) -> Tensor:
        as_map = self.network.as_map
        weights = [
            as_map(torch.autograd.grad(logit, features, retain_graph=True)[0]).mean((2, 3))
            for logit in logits.sum(0)
        ]
        return torch.einsum("fnc,nchw->nfhw", torch.stack(weights), as_map(features.detach()))
