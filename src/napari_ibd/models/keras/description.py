"""The JSON that describes a Keras model. Keras gets to see it only after `vetted`."""

import re
from typing import Any

from napari_ibd.models.keras.legacy import for_keras_3

LAYERS = """
    Functional Model Sequential InputLayer Identity Dense EinsumDense
    Conv2D Conv2DTranspose DepthwiseConv2D SeparableConv2D Conv1D
    BatchNormalization LayerNormalization GroupNormalization RMSNormalization UnitNormalization
    Activation ELU LeakyReLU PReLU ReLU Softmax
    AveragePooling2D MaxPooling2D AdaptiveAveragePooling2D AdaptiveMaxPooling2D
    GlobalAveragePooling2D GlobalMaxPooling2D GlobalAveragePooling1D GlobalMaxPooling1D
    Add Average Concatenate Dot Maximum Minimum Multiply Subtract
    Attention AdditiveAttention MultiHeadAttention
    Cropping2D Flatten Permute RepeatVector Reshape UpSampling2D ZeroPadding2D
    CenterCrop Normalization RandomCrop Rescaling Resizing
"""
TRAINING_ONLY = """
    ActivityRegularization AlphaDropout Dropout GaussianDropout GaussianNoise SpatialDropout2D
    RandomBrightness RandomColorJitter RandomContrast RandomFlip RandomGaussianBlur RandomHue
    RandomRotation RandomSaturation RandomSharpness RandomShear RandomTranslation RandomZoom
"""
OPERATIONS = """
    BroadcastTo Cast Clip Divide ExpandDims Flip GetItem Matmul Max Mean Negative Relu Relu6
    Sigmoid Split Sqrt Square Squeeze Stack Sum Transpose TrueDivide
    __ellipsis__ __keras_tensor__ __numpy__ __slice__ __tensor__ __tuple__
"""
ALLOWED = frozenset((LAYERS + TRAINING_ONLY + OPERATIONS).split())
"""They only compute. Lambda holds bytecode, and other classes import modules or open files."""
NOT_FOR_INFERENCE = ("initializer", "regularizer", "constraint", "compile_config")


def vetted(part: Any, layer: str = "") -> Any:
    """A copy in float32 that Keras 3 can read, without what only training needs.

    Raises ValueError, with the layer's name, for anything that is not on the allow-list.
    """
    if isinstance(part, list):
        return [vetted(item, layer) for item in part]
    if not isinstance(part, dict):
        return part
    if "class_name" in part:
        config = part.get("config")
        layer = config.get("name", layer) if isinstance(config, dict) else layer
        _check(part, layer)
        if not part["class_name"].startswith("__"):
            part = for_keras_3(part)
    kept = {key: value for key, value in part.items() if not key.endswith(NOT_FOR_INFERENCE)}
    if "float" in str(kept.get("dtype")) and "trainable" in kept:
        kept["dtype"] = "float32"
    return {key: vetted(value, layer) for key, value in kept.items()}


def _check(part: dict[str, Any], layer: str) -> None:
    kind, module = str(part["class_name"]), str(part.get("module", "keras"))
    if kind not in ALLOWED or not re.fullmatch(r"(tf_)?keras(\.\w+)*", module):
        raise ValueError(f"the layer {layer!r} ({kind}) could run code when it is loaded")
