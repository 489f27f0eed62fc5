"""Where the cells of a Keras model's feature map lie on the patch."""

from collections import Counter
from math import ceil

from napari_ibd.models.keras.trace import Step, Trace


def cam_cells(trace: Trace) -> dict[str, float]:
    """The `cam_origin` and `cam_step` of its network's config."""
    size = trace.inputs.shape[2]
    places: dict[int, tuple[float, float]] = {}
    depths: Counter[int] = Counter()

    def place(tensor: object, width: int) -> tuple[float, float]:
        """What no layer gave is the patch itself, or taken to be spread evenly over it."""
        return places.get(id(tensor), (size / width / 2, size / width))

    for step in trace.steps[: trace.trunk_end]:
        maps = [tensor for tensor in step.inputs if len(getattr(tensor, "shape", ())) == 4]
        if maps and step.gives_map:
            # Where branches meet, the longest has seen most of the patch.
            source = max(maps, key=lambda tensor: (tensor.shape[2], depths[id(tensor)]))
            depths[id(step.output)] = depths[id(source)] + 1
            origin, pitch = place(source, source.shape[2])
            shift, stride = _movement(step, source.shape[2], step.output.shape[2])
            places[id(step.output)] = origin + shift * pitch, pitch * stride
    features = trace.after(trace.trunk_end)
    return dict(zip(("cam_origin", "cam_step"), place(features, features.shape[2]), strict=True))


def padding(step: Step, axis: int) -> tuple[int, int]:
    """What a convolution or a pool adds before and after, down (0) or across (1)."""
    if step.layer.padding == "valid":
        return 0, 0
    length, stride = step.inputs[0].shape[1 + axis], step.layer.strides[axis]
    total = max((ceil(length / stride) - 1) * stride + _reach(step, axis) - length, 0)
    return total // 2, total - total // 2


def _reach(step: Step, axis: int) -> int:
    if hasattr(step.layer, "pool_size"):
        return int(step.layer.pool_size[axis])
    return int((step.layer.kernel_size[axis] - 1) * step.layer.dilation_rate[axis] + 1)


def _movement(step: Step, before: int, after: int) -> tuple[float, float]:
    """How far the first cell's centre moves, and the stride, in the cells of the input."""
    match step.kind:
        case "Conv2D" | "DepthwiseConv2D" | "SeparableConv2D" | "MaxPooling2D" | "AveragePooling2D":
            return (_reach(step, 1) - 1) / 2 - padding(step, 1)[0], step.layer.strides[1]
        case "ZeroPadding2D":
            return -step.layer.padding[1][0], 1
        case "Cropping2D":
            return step.layer.cropping[1][0], 1
        case "CenterCrop" if after <= before:
            return (before - after) // 2, 1
    return (before / after - 1) / 2, before / after
