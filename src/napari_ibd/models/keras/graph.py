"""A Keras model that is no plain stack, run by TensorFlow behind the same engine."""

import json
from collections.abc import Mapping
from threading import Lock
from typing import Any

import numpy as np

from napari_ibd.core.errors import ModelError, in_brief
from napari_ibd.core.values import Pixels
from napari_ibd.models.config import Feed
from napari_ibd.models.keras.description import vetted
from napari_ibd.models.keras.libraries import keras, require_extra, tensorflow
from napari_ibd.models.keras.trace import leaves, trace, without_last_activation
from napari_ibd.models.network import Device, Outputs, Runner


class KerasGraph:
    """Only data until it has to run, so it loads and saves without TensorFlow."""

    def __init__(self, findings: int, description: dict[str, Any], softmax: bool) -> None:
        try:
            self.description, self.softmax = vetted(description), softmax
        except (LookupError, AttributeError) as error:
            raise ValueError("its layers are not described in full") from error
        self.weights: dict[str, Any] = {}

    def eval(self) -> KerasGraph:
        return self

    def state_dict(self) -> dict[str, Any]:
        """Torch tensors, by their place in Keras's list of weights."""
        return self.weights

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        self.weights = {place: state_dict[place] for place in sorted(state_dict, key=int)}

    def runner(self, feed: Feed, device: Device) -> Runner:
        require_extra("This model, imported from Keras")
        kind, _, number = device.name.partition(":")
        place = f"/GPU:{number}" if kind == "cuda" else "/CPU:0"
        with tensorflow().device(place):
            return _GraphRunner(self._model(feed), self.softmax, feed, place)

    def _model(self, feed: Feed) -> Any:
        try:
            model = keras().models.model_from_json(json.dumps(self.description))
            if not model.built:
                model.build((None, feed.size, feed.size, 3))
            model.set_weights([weight.numpy() for weight in self.weights.values()])
        except (ValueError, TypeError, KeyError) as error:
            raise ModelError(
                f"Keras cannot build this model ({in_brief(error)}). Import its file again."
            ) from error
        for layer in leaves(model):
            if hasattr(layer, "finalize_state"):  # Normalization computes with copies of these.
                layer.finalize_state()
        return model


class _GraphRunner:
    def __init__(self, model: Any, softmax: bool, feed: Feed, place: str) -> None:
        self.model, self.softmax, self.feed, self.place = model, softmax, feed, place
        self.functions: dict[bool, Any] = {}
        self.tracing = Lock()
        without_last_activation(trace(model, tensorflow().zeros((1, feed.size, feed.size, 3))))

    def __call__(self, pixels: Pixels, cam: bool) -> Outputs:
        tf = tensorflow()
        try:
            with tf.device(self.place):
                return Outputs(*(answer.numpy() for answer in self._function(cam)(pixels)))
        except tf.errors.ResourceExhaustedError as error:
            raise MemoryError(in_brief(error)) from None

    def _function(self, cam: bool) -> Any:
        tf = tensorflow()
        with self.tracing:
            if cam not in self.functions:
                batch = tf.TensorSpec((None, self.feed.size, self.feed.size, 3), tf.uint8)
                function = tf.function(lambda pixels: self._answers(pixels, cam), autograph=False)
                self.functions[cam] = function.get_concrete_function(batch)
        return self.functions[cam]

    def _answers(self, pixels: Any, cam: bool) -> list[Any]:
        tf, mean, std = tensorflow(), np.array(self.feed.mean), np.array(self.feed.std)
        traced = trace(self.model, tf.cast(pixels, tf.float32) / (255 * std) - mean / std)
        logits = traced.output
        if self.softmax:
            itself = np.eye(logits.shape[1], dtype=bool)
            logits -= tf.reduce_logsumexp(tf.where(itself, -np.inf, logits[:, None]), 2)
        embedding = traced.after(traced.head_start)
        answers = [logits, tf.reshape(embedding, (tf.shape(pixels)[0], -1))]
        if cam:
            features = traced.after(traced.trunk_end)
            gradients = [tf.gradients(logit, features)[0] for logit in tf.unstack(logits, axis=1)]
            answers.append(tf.einsum("fnc,nhwc->nfhw", tf.reduce_mean(gradients, (2, 3)), features))
        return answers
