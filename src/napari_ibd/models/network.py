"""What the engine asks of a network, whichever framework runs it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from napari_ibd.core.values import Array, Pixels
from napari_ibd.models.config import Feed


@dataclass(frozen=True)
class Outputs:
    """A network's answers for a batch, with a row for each patch."""

    logits: Array
    """(patches, findings)"""
    embedding: Array
    cam: Array | None = None
    """(patches, findings, rows, columns), before the ReLU: negative speaks against a finding."""
    attention: Array | None = None
    """(patches, findings), before the softmax over a section."""


def joined(outputs: Sequence[Outputs]) -> Array:
    """The embeddings of a model's networks, side by side."""
    return np.hstack([answers.embedding for answers in outputs])


@dataclass(frozen=True)
class Device:
    name: str
    """As torch spells it."""
    label: str
    """As people are told."""
    precision: str = "fp32"


type Runner = Callable[[Pixels, bool], Outputs]
"""Takes a batch, and whether Grad-CAM is wanted. Threads may share it.

It raises MemoryError when the batch is too large.
"""


class Network(Protocol):
    def runner(self, feed: Feed, device: Device) -> Runner:
        """A snapshot of the network, made ready for inference."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> Any: ...
