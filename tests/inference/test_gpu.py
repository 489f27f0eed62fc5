import numpy as np
import pytest
import torch
from slidemaking import lively

import napari_ibd as ibd
from napari_ibd.inference.engine import Engine
from napari_ibd.models.devices import choose_device

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize("architecture", ["section-cnn", "resnet18"])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("fp16", 5e-2)])
def test_the_gpu_gives_the_cpus_answers(slide, architecture, precision, tolerance):
    model = lively(architecture, ["a"]).retiled(mpp=4)
    [cpu] = ibd.predict(slide, [model], device="cpu").scores
    [gpu] = ibd.predict(slide, [model], precision=precision).scores
    for kind in ("logits-0", "embedding-0", "cam-0"):
        expected = cpu.arrays[kind]
        np.testing.assert_allclose(gpu.arrays[kind], expected, atol=tolerance * abs(expected).max())


def test_the_batch_halves_when_the_gpus_memory_runs_out():
    model = lively("resnet18", ["a"])
    engine = Engine([model], choose_device())
    pixels = np.random.default_rng(0).integers(256, size=(32, 512, 512, 3), dtype="u1")
    [whole] = engine.run(model, pixels)
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(2**29 / torch.cuda.mem_get_info()[1])
    try:
        [halved] = engine.run(model, pixels)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert engine.batch_size[model] < 32
    np.testing.assert_allclose(halved.logits, whole.logits, atol=1e-4)
