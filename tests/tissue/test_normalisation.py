import cv2
import numpy as np
import pytest
from slidemaking import spotter

import napari_ibd as ibd
from napari_ibd.inference.engine import Engine
from napari_ibd.models.network import Device
from napari_ibd.slides.writer import write_slide
from napari_ibd.tissue import slide_stain
from napari_ibd.tissue.normalisation import (
    METHODS,
    REFERENCE_LAB,
    Sample,
    normalize_stain,
    separate_stains,
    stains_of,
)
from napari_ibd.tissue.stain import RUIFROK

GLASS = 245
OTHER_LAB = np.array([[0.40, 0.55, 0.35], [0.20, 1.25, 0.35]])


def amounts(side=256):
    """Nuclei of haematoxylin in a field of eosin."""
    noise = np.random.default_rng(0).normal(size=(side, side, 2))
    field = cv2.GaussianBlur(noise, (0, 0), 2) * 7
    nuclei = (2 * field[..., 0] - 0.5).clip(0, 1.6)
    return np.dstack([nuclei, (0.6 + 0.15 * field[..., 1]) * (1 - nuclei / 1.6)])


def stained(stains=RUIFROK[:2], side=256):
    return (GLASS * np.exp(-amounts(side) @ stains)).round().astype(np.uint8)


def gap(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize("stains", [RUIFROK[:2], OTHER_LAB])
def test_reinhard_gives_the_mean_and_spread_of_the_reference(stains):
    pixels = normalize_stain(stained(stains), "reinhard") / np.float32(255)
    lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab).reshape(-1, 3).astype(float)
    np.testing.assert_allclose([lab.mean(0), lab.std(0)], REFERENCE_LAB, atol=1)


@pytest.mark.parametrize("method", ["macenko", "vahadane"])
def test_two_stainings_of_one_tissue_come_out_alike(method):
    pair = stained(), stained(OTHER_LAB)
    first, second = (normalize_stain(pixels, method) for pixels in pair)
    assert (first.shape, first.dtype) == (pair[0].shape, np.uint8)
    assert gap(first, second) < gap(*pair) / 3
    assert first.std((0, 1)).min() > 10


@pytest.mark.parametrize("method", METHODS)
def test_glass_ink_and_padding_skew_nothing(method):
    tissue = stained(side=64)
    fills = [(GLASS,) * 3] * 4 + [(0, 0, 0), (30, 60, 170), (40, 150, 90), (25, 25, 28)]
    crowded = normalize_stain(
        np.vstack([tissue, *(np.full_like(tissue, c) for c in fills)]), method
    )
    assert gap(crowded[:64], normalize_stain(tissue, method)) < 1
    assert gap(crowded[64:320], GLASS) < 1
    assert not crowded[320:384].any()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("colour", [(255, 255, 255), (0, 0, 0), (205, 150, 205)])
def test_an_image_of_one_colour_stays_one(method, colour):
    pixels = normalize_stain(np.full((32, 32, 3), colour, np.uint8), method)
    assert not pixels.std((0, 1)).any()
    assert (tuple(pixels[0, 0]) == colour) == (len(set(colour)) == 1)


@pytest.mark.parametrize("method", ["macenko", "vahadane"])
def test_the_stains_own_colours_are_found(method):
    vectors, _ = stains_of(Sample.of(stained(OTHER_LAB)), method)
    assert (np.vecdot(vectors, OTHER_LAB) / np.linalg.norm(OTHER_LAB, axis=1) > 0.995).all()


def test_deconvolution_gives_back_the_amounts():
    np.testing.assert_allclose(separate_stains(stained())[..., :2], amounts(), atol=0.02)


@pytest.mark.parametrize(
    "pixels", [np.zeros((4, 4, 3)), np.zeros((4, 4), "u1"), [[1]], np.zeros((0, 4, 3), "u1")]
)
def test_what_is_no_rgb_image_is_refused(pixels):
    with pytest.raises(ibd.IbdError, match="uint8 array"):
        normalize_stain(pixels)


def test_an_unknown_method_is_refused():
    with pytest.raises(ibd.IbdError, match="Choose from reinhard"):
        normalize_stain(stained(), "ruifrok")


def test_a_slide_is_estimated_once_and_a_saved_model_repeats_it(tmp_path, monkeypatch):
    pixels = cv2.copyMakeBorder(stained(OTHER_LAB, 384), *[128] * 4, 0, value=(GLASS,) * 3)
    write_slide(tmp_path / "a.tiff", pixels, 4)
    slide, samples, sample_of = ibd.open_slide(tmp_path / "a.tiff"), [], slide_stain.sample_of
    monkeypatch.setattr(slide_stain, "sample_of", lambda *a: samples.append(1) or sample_of(*a))
    spotter().retiled(stain="macenko").save(tmp_path / "model")
    [scores] = ibd.predict(slide, [ibd.load_model(tmp_path / "model")]).scores
    assert len(samples) == 1

    shown = slide_stain.Recoloured(slide.pyramid[0], slide_stain.recolouring(slide, "macenko"))
    corners = scores.patches.table[["x", "y"]].to_numpy()[scores.numbers]
    patches = np.stack([shown[y : y + 128, x : x + 128] for x, y in corners])
    assert gap(patches[0], pixels[128:256, 128:256]) > 10
    plain = spotter()
    [outputs] = Engine([plain], Device("cpu", "CPU")).run(plain, patches)
    np.testing.assert_allclose(scores.arrays["logits-0"], outputs.logits, atol=1e-4)
