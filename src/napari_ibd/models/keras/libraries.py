"""The `tensorflow` extra, imported quietly and only when needed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any

from napari_ibd.core.errors import ModelError

SETTINGS = {
    "KERAS_BACKEND": "tensorflow",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",  # Left alone, it takes all of the GPU's memory from torch.
}
"""TensorFlow and Keras read these from the environment, and nowhere else."""


def require_extra(subject: object) -> None:
    if not all(map(find_spec, ("tensorflow", "keras", "h5py"))):
        raise ModelError(
            f'{subject}: needs TensorFlow. Install it: pip install "napari-ibd[tensorflow]"'
        )


@cache
def tensorflow() -> Any:
    for name, value in SETTINGS.items():
        os.environ.setdefault(name, value)
    with _without_stderr():
        import tensorflow as tf

        tf.get_logger().setLevel("ERROR")
        tf.config.list_physical_devices()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    return tf


@cache
def keras() -> Any:
    tensorflow()
    import keras

    if (backend := keras.config.backend()) != "tensorflow":
        raise ModelError(f"Keras is set to run on {backend}. Set KERAS_BACKEND=tensorflow.")
    return keras


@contextmanager
def _without_stderr() -> Iterator[None]:
    """TensorFlow's C++ writes notices before it has read its log level."""
    with open(os.devnull, "w") as nowhere, os.fdopen(os.dup(2), "w") as original:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 2)
