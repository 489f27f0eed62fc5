import shutil

import numpy as np
import pytest
import timm
import torch
from training.cohorts import write_encoder

import napari_ibd as ibd
from napari_ibd.models.config import Feed, Finding
from napari_ibd.models.devices import choose_device
from napari_ibd.models.encoders import load_encoder, with_heads
from napari_ibd.models.section_cnn import ELU
from napari_ibd.models.split import as_input
from napari_ibd.training.heads import Head


@pytest.mark.parametrize(
    ("architecture", "stored_as", "cells"),
    [("resnet18", "resnet18", 5), ("test_convnext", "timm", 5), ("test_vit", "timm", 10)],
)
def test_a_saved_model_embeds_as_timm_does_without_its_source(
    tmp_path, architecture, stored_as, cells
):
    source = write_encoder(tmp_path / "source", architecture)
    plain = timm.create_model(f"local-dir:{source}", pretrained=True, num_classes=0).eval()
    head = Head(plain.head_hidden_size, attention=True)
    torch.nn.init.normal_(head.linear.weight, std=0.1)
    encoder = load_encoder(source, Feed(size=160))
    with_heads(encoder, [head], [Finding(name="active")]).save(tmp_path / "model")
    shutil.rmtree(source)

    model = ibd.load_model(tmp_path / "model")
    feed, pixels = (
        model.config.feed,
        np.random.default_rng(0).integers(256, size=(2, 160, 160, 3), dtype="u1"),
    )
    outputs = model.networks[0].runner(feed, choose_device("cpu"))(pixels, True)
    embeddings = plain(as_input(torch.from_numpy(pixels), feed)).detach().numpy()
    assert model.config.networks[0].architecture == stored_as
    assert feed.mean == tuple(plain.pretrained_cfg["mean"])
    np.testing.assert_allclose(outputs.embedding, embeddings, atol=1e-4)
    answers = [outputs.logits[:, 0], outputs.attention[:, 0]]
    np.testing.assert_allclose(answers, head.answers(embeddings), atol=1e-4)
    assert outputs.cam.shape == (2, 1, cells, cells)
    assert outputs.cam.std() > 0


def test_the_quick_elu_has_torchs_values_and_gradient():
    inputs = torch.linspace(-20, 20, 401, requires_grad=True)
    ours, theirs = ELU()(inputs), torch.nn.ELU()(inputs)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), inputs) for y in (ours, theirs)))


def test_normal_patches_lose_their_heat_and_the_logits_stay():
    torch.manual_seed(0)
    model = ibd.new_model("section-cnn", ["active"])
    network, feed = model.networks[0], model.config.feed
    pixels = np.random.default_rng(0).integers(256, size=(1, 128, 128, 3), dtype="u1")
    before = network.runner(feed, choose_device("cpu"))(pixels, True)
    network.zero_on(as_input(torch.from_numpy(pixels), feed))
    after = network.runner(feed, choose_device("cpu"))(pixels, True)
    np.testing.assert_allclose(after.logits, before.logits, atol=1e-5)
    assert 0 < (after.cam > 0).mean() < 0.1
    assert after.cam.argmax() == before.cam.argmax()
