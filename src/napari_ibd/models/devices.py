"""Choosing where networks run."""

import os

import torch

from napari_ibd.core.errors import IbdError
from napari_ibd.models.network import Device

PRECISIONS = ("fp32", "fp16", "int8")


def choose_device(name: str | None = None, precision: str = "fp32") -> Device:
    """The named device; with none, or "auto", CUDA, MPS or the CPU, whichever comes first."""
    found = available_devices()
    if name in (None, "auto"):
        name = "cpu" if precision == "int8" else next(iter(found))
    name = "cuda:0" if name == "cuda" and "cuda:0" in found else name
    if name not in found:
        raise IbdError(f"There is no device {name!r} here. Choose from {', '.join(found)}.")
    if precision not in PRECISIONS:
        raise IbdError(f"There is no precision {precision!r}. Choose from {', '.join(PRECISIONS)}.")
    if precision == "int8" and name != "cpu":
        raise IbdError(f"int8 runs on the CPU only. On {name}, choose fp16.")
    if name.startswith("cuda") and precision == "fp32":
        # Left alone, cuDNN rounds its inputs to 10 bits.
        torch.backends.cudnn.allow_tf32 = False
    return Device(name, found[name], precision)


def available_devices() -> dict[str, str]:
    """Their names, best first, and what to call them."""
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_available() else ()
    found = {f"cuda:{n}": f"CUDA, {torch.cuda.get_device_name(n)}" for n in gpus}
    if torch.backends.mps.is_available():
        found["mps"] = "MPS, Apple GPU"
    return found | {"cpu": f"CPU, {os.process_cpu_count()} cores"}
