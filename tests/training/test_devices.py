"""The GPU branches on a CPU, against stand-ins that refuse what torch refuses there."""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest
import torch

import napari_ibd as ibd
from napari_ibd.training import published

SETTINGS = {"size": 64, "batch": 3, "guard": False}


def train(images):
    options = {"folds": 0, "epochs": 2, "settings": SETTINGS, "device": "cpu"}
    return ibd.train(images, "section-cnn", ["active"], **options)


@pytest.fixture
def cuda(monkeypatch):
    """What was asked of CUDA, in order. Adam's own checks of recording see it too."""
    events = []

    class Stream(nullcontext):
        def synchronize(self):
            events.append("plain")

        def is_capturing(self):
            return events[-1:] == ["recording"]

    @contextmanager
    def graph(*_, **__):
        events.append("recording")
        yield
        events[-1] = "record"

    stand_ins = {"Stream": Stream, "graph": graph, "device": nullcontext, "synchronize": str}
    stand_ins["CUDAGraph"] = lambda: SimpleNamespace(replay=lambda: events.append("replay"))
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "current_stream", Stream)
    monkeypatch.setattr(published._PixelLearner, "on_cuda", True)
    return events


def test_each_epoch_is_recorded_anew_with_no_warning_and_its_short_batch_runs_plainly(images, cuda):
    train(images)
    assert cuda == ["plain", "plain", "record", *["replay"] * 4, "plain"] * 2


def test_dropout_on_an_apple_gpu_draws_no_64_bit_words(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_mps", True)
    monkeypatch.setattr(torch.Tensor, "random_", None)
    dropped = published._Dropout(0.2, torch.Generator().manual_seed(0))(torch.ones(100, 100))
    assert dropped.unique().tolist() == [0, 1.25]
    assert dropped.mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("error", "told"),
    [
        (torch.OutOfMemoryError("CUDA out of memory."), True),
        (RuntimeError("MPS backend out of memory"), True),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), True),
        (RuntimeError("DefaultCPUAllocator: not enough memory"), True),
        (RuntimeError("something else"), False),
    ],
)
def test_a_full_memory_is_told_in_one_line_on_any_device(images, monkeypatch, error, told):
    def fail(*_):
        raise error

    monkeypatch.setattr(published.SectionCNNLearner, "loss", fail)
    with pytest.raises(ibd.ModelError if told else RuntimeError, match=r"smaller batch|else"):
        train(images)
