import numpy as np
import pytest
import torch
from slidemaking import SPOT, biopsy, lively, spotter, zero_tile

import napari_ibd as ibd
from napari_ibd.inference.engine import Engine
from napari_ibd.models import split
from napari_ibd.models.devices import choose_device
from napari_ibd.slides.channels import PaintedLevel


def plain_pass(network, feed, pixels):
    """The probability, embedding and Grad-CAM of one patch, as any textbook has them."""
    scaled = (pixels / 255 - feed.mean) / feed.std
    inputs = torch.tensor(scaled, dtype=torch.float32).permute(2, 0, 1)[None].contiguous()
    seen = {}
    hooks = [
        part.register_forward_hook(lambda part, _, output: seen.update({part: output}))
        for part in (network.trunk, network.pool)
    ]
    logit = network(inputs).sum()
    for hook in hooks:
        hook.remove()
    features = seen[network.trunk]
    features.retain_grad()
    logit.backward()
    cam = (features.grad.mean((2, 3), keepdim=True) * features).sum(1)
    return logit.sigmoid().item(), seen[network.pool].detach()[0], cam.detach()[0]


@pytest.mark.parametrize(("architecture", "mpp"), [("section-cnn", 8), ("resnet18", 4)])
def test_one_pass_matches_plain_torch(slide, architecture, mpp):
    model = lively(architecture, ["a"]).retiled(mpp=mpp)
    result, feed = ibd.predict(slide, [model]), model.config.feed
    [scores] = result.scores
    assert len(scores.numbers) >= 2
    for row, patch in list(enumerate(result.patches.iloc[scores.numbers].itertuples()))[:5]:
        p, embedding, cam = plain_pass(model.networks[0], feed, feed.read(slide, patch.x, patch.y))
        assert patch.p_a == pytest.approx(p, abs=1e-5)
        np.testing.assert_allclose(scores.arrays["embedding-0"][row], embedding, atol=1e-4)
        np.testing.assert_allclose(scores.of("cam", "a")[row], cam, atol=1e-4 * cam.abs().max())


def test_glass_is_never_scored(slide):
    patches = ibd.predict(slide, [spotter()]).patches
    assert patches["p_active"].isna().equals(patches["excluded"] != "")
    assert patches.loc[patches["tissue"] == 0, "p_active"].isna().all()


def test_several_models_share_one_decoding(slide, monkeypatch):
    decoded, decode = [], PaintedLevel.decode
    monkeypatch.setattr(PaintedLevel, "decode", lambda *tile: decoded.append(tile) or decode(*tile))
    result = ibd.predict(slide, [spotter(), spotter("chronic").retiled(overlap=0.5)])
    assert result.patches[["p_active", "p_chronic"]].count().min() >= 48
    assert len(decoded) == len(set(decoded)) > 0


def test_two_models_may_not_share_a_finding(slide):
    with pytest.raises(ibd.ModelError, match="both predict 'active'"):
        ibd.predict(slide, [spotter(), spotter()])


def test_the_batch_halves_when_memory_runs_out(slide, monkeypatch):
    expected = ibd.predict(slide, [spotter()]).patches["p_active"]
    as_input, fits = split.as_input, 3

    def small_memory(pixels, feed):
        if len(pixels) > fits:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return as_input(pixels, feed)

    monkeypatch.setattr(split, "as_input", small_memory)
    np.testing.assert_allclose(ibd.predict(slide, [spotter()]).patches["p_active"], expected, 1e-5)
    fits = 0
    with pytest.raises(ibd.ModelError, match="does not fit"):
        ibd.predict(slide, [spotter()])


def test_a_patch_on_a_damaged_tile_is_reported_and_not_scored(tmp_path):
    zero_tile(biopsy(tmp_path / "a.tiff"), *SPOT[:2])
    result = ibd.predict(tmp_path / "a.tiff", [spotter()])
    lost = result.patches.query("excluded == 'damaged'")
    assert (len(lost), lost["p_active"].count(), result.patches["p_active"].count()) == (4, 0, 44)
    assert "Damaged tiles kept 4" in " ".join(result.notes)


def test_scoring_starts_where_the_user_looks(slide):
    from napari_ibd.pipeline.analysis import Analysis

    steps = Analysis([spotter()]).steps(slide, focus=(1900, 300))
    filling = next(result for step, result in steps if step.done)
    assert set(filling.patches.dropna(subset="p_active")["section"]) == {2}
    steps.close()


def test_a_gpu_is_preferred_and_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "A10G")
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    assert choose_device().label == "CUDA, A10G"
    assert not torch.backends.cudnn.allow_tf32
    with pytest.raises(ibd.IbdError, match="no device 'cuda:1'"):
        choose_device("cuda:1")


@pytest.mark.skipif(not torch.accelerator.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("architecture", ["section-cnn", "resnet18"])
def test_a_gpu_gives_the_answers_of_the_cpu(slide, architecture):
    model = lively(architecture, ["a"])
    pixels = model.config.feed.read(slide, 300, 300)[None]
    [cpu], [gpu] = (
        Engine([model], choose_device(d)).run(model, pixels, True) for d in ("cpu", None)
    )
    np.testing.assert_allclose(gpu.logits, cpu.logits, atol=1e-4)
    np.testing.assert_allclose(gpu.cam, cpu.cam, atol=1e-3 * np.abs(cpu.cam).max())
