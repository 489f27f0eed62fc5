"""What a Keras model takes and gives, and whether that makes it an image classifier."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from napari_ibd.core.errors import ModelError, in_brief
from napari_ibd.core.values import Array
from napari_ibd.core.words import counted
from napari_ibd.models.keras.description import vetted
from napari_ibd.models.keras.file import KerasFile
from napari_ibd.models.keras.libraries import tensorflow
from napari_ibd.models.keras.trace import Trace, trace, without_last_activation

RAW_ENDINGS = ("Dense", "Conv2D", "GlobalAveragePooling2D", "GlobalMaxPooling2D")
"""Without an activation, these give logits. Other layers may give anything."""


@dataclass(frozen=True, eq=False)
class Classifier:
    model: Any
    description: dict[str, Any]
    softmax: bool
    """Whether its classes exclude each other."""
    probabilities: Array
    """Keras's own, for the probes."""
    trace: Trace
    """Of the probes, up to the raw logits."""

    @classmethod
    def of(cls, file: KerasFile, probes: Array) -> Classifier:
        whole = _traced(file.model, probes)
        description = vetted(json.loads(file.model.to_json()))
        exclusive, probabilities = _is_softmax(whole, file.loss), whole.output.numpy()
        if whole.last.activation == "linear":
            probabilities = softmax(probabilities, 1) if exclusive else expit(probabilities)
        without_last_activation(whole)
        return cls(file.model, description, exclusive, probabilities, _traced(file.model, probes))

    @property
    def outputs(self) -> int:
        return int(self.probabilities.shape[1])

    def names(self, findings: Sequence[str]) -> list[str]:
        """A lone output is the probability of class 1, as it is in Keras."""
        given = list(findings)
        if given and len(given) != self.outputs:
            raise ModelError(
                f"has {counted(self.outputs, 'output')}, not {len(given)}. "
                "Give one --finding for each, in order."
            )
        numbers = range(self.outputs) if self.outputs > 1 else [1]
        return given or [f"class_{number}" for number in numbers]


def patch_size(model: Any, size: int | None) -> int:
    """The side of the model's input: the file's, or `size` where that is open."""
    shapes = [tensor.shape[1:] for tensor in getattr(model, "inputs", [])] or [(None, None, 3)]
    match shapes, len(getattr(model, "outputs", [None])):
        case [(None, None, 3)], 1:
            if size is None:
                raise ModelError("takes any size of image. Give the one it learned with --size.")
            return size
        case [(int(rows), columns, 3)], 1 if rows == columns:
            if size not in (None, rows):
                raise ModelError(f"takes images of {rows} px, not {size}. Leave out --size.")
            return rows
        case _, outputs:
            raise ModelError(
                f"has the input {' and '.join(map(str, shapes))} and {outputs} output layer(s). "
                "Give a model with one output layer that takes one square RGB image, channels last."
            )


def _traced(model: Any, probes: Array) -> Trace:
    try:
        return trace(model, tensorflow().constant(probes))
    except (ValueError, TypeError, tensorflow().errors.OpError) as error:
        raise ModelError(
            f"does not run on {probes.shape[1]} px images ({in_brief(error)}). Check --size."
        ) from error


def _is_softmax(whole: Trace, loss: str) -> bool:
    last, shape = whole.last, whole.output.shape
    known = last.activation in ("softmax", "sigmoid") or (
        last.activation == "linear" and last.kind in RAW_ENDINGS
    )
    unchanged = np.array_equal(np.ravel(last.output), np.ravel(whole.output), equal_nan=True)
    if len(shape) != 2 or not known or not unchanged:
        raise ModelError(
            f"is no classifier, as it does not end in one score a class ({last.layer.name!r} is "
            "its last layer). End it with a dense layer and a softmax or sigmoid."
        )
    if last.activation == "softmax" and shape[1] == 1:
        raise ModelError("has a softmax over one output, which is always 1. Use a sigmoid.")
    if last.activation == "linear":
        return shape[1] > 1 and "binary" not in loss
    return last.activation == "softmax"
