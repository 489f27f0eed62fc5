"""From a Keras file to a model that has been checked against Keras."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import ValidationError
from scipy.special import expit

from napari_ibd.core.errors import ModelError, in_brief
from napari_ibd.core.values import Pixels
from napari_ibd.models.config import Feed, Finding, ModelConfig, NetworkConfig, Training
from napari_ibd.models.devices import choose_device
from napari_ibd.models.keras.cells import cam_cells
from napari_ibd.models.keras.classifier import Classifier, patch_size
from napari_ibd.models.keras.conversion import NotPlainError, convert
from napari_ibd.models.keras.file import open_keras
from napari_ibd.models.keras.graph import KerasGraph
from napari_ibd.models.model import Model
from napari_ibd.models.network import Network
from napari_ibd.models.probes import probe_images

INPUT_RANGES = {"0-1": 1, "0-255": 255}
TOLERANCE = 1e-4
IMPORTED = "imported from Keras"
"""What stands for the recipe."""


def import_keras(
    path: Path,
    mpp: float | None,
    input_range: str | None,
    findings: Sequence[str],
    size: int | None,
    overlap: float,
) -> Model:
    file = open_keras(path)
    try:
        feed = _feed(patch_size(file.model, size), mpp, input_range, overlap)
        probes = probe_images(feed.size)
        classifier = Classifier.of(file, probes / np.float32(255 * feed.std[0]))
        named = tuple(Finding(name=name) for name in classifier.names(findings))
        architecture, options, network = _faithful(classifier, feed, probes)
        cells = cam_cells(classifier.trace)
        config = ModelConfig(
            name=path.stem,
            feed=feed,
            networks=(
                NetworkConfig(architecture=architecture, options=options, findings=named, **cells),
            ),
            training=Training(recipe=IMPORTED),
        )
    except ValidationError as error:
        raise ModelError(f"{path}: {in_brief(error)}. Give another value.") from error
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error
    return Model(config, [network])


def _feed(size: int, mpp: float | None, input_range: str | None, overlap: float) -> Feed:
    if mpp is None or input_range not in INPUT_RANGES:
        raise ModelError(
            "a Keras file does not say how its model was fed. Give the µm/px of its input with "
            "--mpp, and the range of its pixels with --input-range 0-1 or 0-255."
        )
    std = 1 / INPUT_RANGES[input_range]
    return Feed(size=size, mpp=mpp, overlap=overlap, std=(std, std, std))


def _faithful(
    classifier: Classifier, feed: Feed, probes: Pixels
) -> tuple[str, dict[str, Any], Network]:
    """The first of the candidates that gives Keras's probabilities."""
    for architecture, options, network in _candidates(classifier):
        logits = network.runner(feed, choose_device("cpu"))(probes, False).logits
        if (gap := np.abs(expit(logits) - classifier.probabilities).max()) <= TOLERANCE:
            return architecture, json.loads(json.dumps(options)), network
    raise ModelError(
        f"its probabilities differ from Keras's by {gap:.2g}. Check --input-range, and that no "
        "layer is random at inference."
    )


def _candidates(classifier: Classifier) -> Iterator[tuple[str, dict[str, Any], Network]]:
    with suppress(NotPlainError):
        yield "keras-stack", *convert(classifier.trace, classifier.softmax)
    options = {"description": classifier.description, "softmax": classifier.softmax}
    graph = KerasGraph(classifier.outputs, classifier.description, classifier.softmax)
    weights = classifier.model.get_weights()
    graph.load_state_dict({str(place): torch.tensor(w) for place, w in enumerate(weights)})
    yield "keras-graph", options, graph
