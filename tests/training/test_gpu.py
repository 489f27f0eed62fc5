import numpy as np
import pytest
import torch
from training.cohorts import write_encoder

import napari_ibd as ibd
from napari_ibd.training import replay

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture(params=["section-cnn", "resnet18"])
def train(request, images, tmp_path):
    settings = {"size": 64, "batch": 3, "decay": 0.5, "decay_every": 1, "keep": "loss"}
    if request.param == "resnet18":
        settings["encoder"] = write_encoder(tmp_path / "encoder", "resnet18")

    def weights(device, epochs=3, **changes):
        options = {"folds": 0, "epochs": epochs, "settings": settings | changes, "device": device}
        [network] = ibd.train(images, request.param, ["active"], **options).networks
        return torch.nn.utils.parameters_to_vector(network.parameters()).detach().numpy()

    return weights


def test_a_seed_repeats_a_run(train):
    np.testing.assert_array_equal(train("cuda"), train("cuda"))


def test_replayed_steps_learn_what_plain_ones_do(train, monkeypatch):
    replayed = train("cuda")
    assert np.abs(replayed - train("cuda", rate=1e-9)).max() > 1e-4
    monkeypatch.setattr(replay, "WARM_UP", 10**9)
    np.testing.assert_allclose(replayed, train("cuda"), atol=1e-6)
