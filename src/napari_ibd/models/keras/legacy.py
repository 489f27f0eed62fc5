"""Keras 2 descriptions, put the way that Keras 3 reads them."""

from typing import Any

type Part = dict[str, Any]

UNUSED = {
    "Conv2DTranspose": ["groups"],
    "DepthwiseConv2D": ["groups"],
    "SeparableConv2D": ["groups"],
    "SpatialDropout2D": ["noise_shape", "trainable"],
}
"""Arguments that Keras 2 wrote without using them, and that Keras 3 refuses."""
MODULES = {"Functional": "keras.src.models.functional", "Model": "keras", "Sequential": "keras"}


def for_keras_3(part: Part) -> Part:
    """One layer or model, but not the layers within it. Those of Keras 3 stay as they are."""
    kind, unused = part["class_name"], ["rng_type", *UNUSED.get(part["class_name"], ())]
    config = {key: value for key, value in part["config"].items() if key not in unused}
    if (shape := config.pop("batch_input_shape", None)) and kind == "InputLayer":
        config["batch_shape"] = shape
    match kind, config:
        case "BatchNormalization", {"axis": [axis]}:
            config["axis"] = axis
        case "LeakyReLU", {"alpha": _}:
            config["negative_slope"] = config.pop("alpha")
        case "Sequential", {"layers": layers}:
            config["layers"] = _with_input(layers)
        case "Functional" | "Model", {"layers": [*_, {"inbound_nodes": [list(), *_]}]}:
            config = _rewired(config)
    if kind in MODULES and "module" in part:
        part = part | {"module": MODULES[kind]}
    return part | {"config": config}


def _with_input(layers: list[Part]) -> list[Part]:
    """Early versions keep the input's shape on the first layer."""
    shape = layers[0]["config"].get("batch_input_shape")
    if layers[0]["class_name"] == "InputLayer" or not shape:
        return layers
    return [{"class_name": "InputLayer", "config": {"batch_shape": shape}}, *layers]


def _rewired(config: Part) -> Part:
    """Keras 2 numbers the calls of a nested model from 1, and lists even a lone input or output."""
    layers = config["layers"]
    nested = {layer["name"] for layer in layers if layer["class_name"] in MODULES}
    # Among the outputs, Keras 3 renumbers functional models by itself.
    sequential = {layer["name"] for layer in layers if layer["class_name"] == "Sequential"}
    ends = {end: _renumbered(config[end], sequential) for end in ("input_layers", "output_layers")}
    lone = {end: links[0] for end, links in ends.items() if type(links) is list and len(links) == 1}
    layers = [it | {"inbound_nodes": _renumbered(it["inbound_nodes"], nested)} for it in layers]
    return config | {"layers": layers} | ends | lone


def _renumbered(links: Any, models: set[str]) -> Any:
    match links:
        case [str(name), int(call), *rest] if name in models:
            return [name, max(call - 1, 0), *rest]
        case list():
            return [_renumbered(link, models) for link in links]
    return links
