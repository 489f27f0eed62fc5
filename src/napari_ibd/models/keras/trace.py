"""What a Keras model's layers do to a batch, in order, however deeply models are nested."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

from napari_ibd.models.keras.description import TRAINING_ONLY
from napari_ibd.models.keras.libraries import keras


@dataclass(frozen=True, eq=False)
class Step:
    layer: Any
    inputs: list[Any]
    output: Any

    @property
    def kind(self) -> str:
        return type(self.layer).__name__

    @property
    def activation(self) -> str:
        name = getattr(getattr(self.layer, "activation", None), "__name__", "linear")
        return "softmax" if self.kind == "Softmax" else name

    @property
    def is_idle(self) -> bool:
        return self.kind in (*TRAINING_ONLY.split(), "Identity")

    @property
    def gives_map(self) -> bool:
        shape = self.output.shape
        return bool(len(shape) == 4 and shape[1] == shape[2] > 1)


@dataclass(frozen=True, eq=False)
class Trace:
    inputs: Any
    steps: list[Step]
    output: Any

    @property
    def last(self) -> Step:
        """The last step that changes any value."""
        return [s for s in self.steps if not s.is_idle and s.kind not in ("Flatten", "Reshape")][-1]

    @property
    def trunk_end(self) -> int:
        """How many steps lead up to the feature map: the last one, before it is pooled."""
        maps = (s.gives_map and not s.is_idle and "Pooling" not in s.kind for s in self.steps)
        return max((n for n, is_map in enumerate(maps, start=1) if is_map), default=0)

    @property
    def head_start(self) -> int:
        """How many steps lead up to the embedding: what the last layer with a kernel takes."""
        later = list(enumerate(self.steps))[self.trunk_end :]
        return max((n for n, s in later if s.kind in ("Dense", "Conv2D")), default=len(self.steps))

    def after(self, count: int) -> Any:
        return self.steps[count - 1].output if count else self.inputs


def trace(model: Any, inputs: Any) -> Trace:
    """Run the model, eagerly or within a `tf.function`. One thread at a time."""
    steps: list[Step] = []

    def recording(layer: Any, call: Any) -> Any:
        def record(*arguments: Any, **options: Any) -> Any:
            output = call(*arguments, **options)
            flatten = keras().tree.flatten
            steps.append(Step(layer, flatten(arguments), flatten(output)[0]))
            return output

        return record

    with ExitStack() as patches:
        for layer in dict.fromkeys(leaves(model)):
            patches.enter_context(patch.dict(vars(layer), call=recording(layer, layer.call)))
        return Trace(inputs, steps, run(model, inputs))


def without_last_activation(traced: Trace) -> None:
    """Make the traced model give raw logits from now on."""
    last = traced.last
    if last.kind == "Softmax":
        vars(last.layer)["call"] = lambda inputs, **_: inputs
    elif last.activation != "linear":
        last.layer.activation = keras().activations.linear


def run(model: Any, inputs: Any) -> Any:
    """The model's one output, whether it takes and gives tensors, lists or dicts."""
    tree = keras().tree
    packed = tree.map_structure(lambda _: inputs, getattr(model, "input", inputs))
    return tree.flatten(model(packed, training=False))[0]


def leaves(model: Any) -> Iterator[Any]:
    for layer in model.layers:
        yield from leaves(layer) if hasattr(layer, "layers") else [layer]
