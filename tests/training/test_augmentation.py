import numpy as np
import torch
from torchvision.transforms.v2 import functional as adjust

from napari_ibd.training.augmentation import draw_colours, mirrored, recoloured

PIXELS = torch.from_numpy(np.random.default_rng(0).integers(80, 170, (2, 8, 8, 3), dtype="u1"))


def jittered(pixels, strength, hue):
    colours = draw_colours(len(pixels), strength, hue, np.random.default_rng(1))
    return recoloured(pixels, torch.from_numpy(colours))


def test_brightness_contrast_and_saturation_are_torchvisions():
    factors = np.random.default_rng(1).uniform(0.8, 1.2, (3, 2)).T
    for patch, ours, (b, c, s) in zip(PIXELS, jittered(PIXELS, 0.2, 0), factors, strict=True):
        image = adjust.adjust_brightness(patch.permute(2, 0, 1) / 255, b)
        theirs = adjust.adjust_saturation(adjust.adjust_contrast(image, c), s).permute(1, 2, 0)
        np.testing.assert_allclose(ours, 255 * theirs, atol=0.6)


def test_hue_changes_colours_and_leaves_grey():
    grey = PIXELS[..., :1].repeat(1, 1, 1, 3)
    assert jittered(grey, 0, 0.3).equal(grey)
    assert (jittered(PIXELS, 0, 0.3) != PIXELS).float().mean() > 0.8


def test_only_the_chosen_patches_are_mirrored():
    first, second = mirrored(PIXELS, torch.tensor([True, False]))
    assert first.equal(PIXELS[0].flip(1))
    assert second.equal(PIXELS[1])
