"""Small slides whose content is known, and a model that answers to one colour."""

import numpy as np
import tifffile
import torch

import napari_ibd as ibd
from napari_ibd.models.config import Training
from napari_ibd.models.model import Model
from napari_ibd.slides.writer import write_slide

MPP = 4.0
GLASS, MUCOSA, LESION = (243, 243, 243), (205, 150, 205), (110, 60, 150)
SECTIONS = [(128, 128), (1408, 128)]
"""The corners, x and y, of two sections of one shape."""
SPOT = (384, 384, 128)
"""x, y and side of the lesion, which is one patch of `spotter` in section 1."""


def biopsy_pixels(lesion=True, seed=0):
    pixels = np.full((1024, 2304, 3), GLASS, np.int16)
    for x, y in SECTIONS:
        pixels[y : y + 512, x : x + 640] = MUCOSA
        pixels[y + 512 : y + 768, x : x + 256] = MUCOSA
    if lesion:
        x, y, side = SPOT
        pixels[y : y + side, x : x + side] = LESION
    grain = np.random.default_rng(seed).integers(-12, 13, (256, 576, 1)).repeat(4, 0).repeat(4, 1)
    return (pixels + grain * (pixels[..., 1:2] < 200)).astype(np.uint8)


def biopsy(path, lesion=True, seed=0, mpp=MPP, synthetic=False):
    write_slide(path, biopsy_pixels(lesion, seed), mpp, synthetic=synthetic)
    return path


def zero_tile(path, x, y):
    """Wipe the bytes of the level-0 tile under a point."""
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages[0]
        index = y // page.tilelength * page.chunked[1] + x // page.tilewidth
        offset, length = page.dataoffsets[index], page.databytecounts[index]
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(length))


def spotter(finding="active", **training):
    """A section CNN, set by hand to fire on dark tissue. Its patches are 128 px of `biopsy`."""
    model = ibd.new_model("section-cnn", [finding]).retiled(mpp=MPP, overlap=0, padding="glass")
    [network] = model.networks
    layers = [m for m in network.modules() if isinstance(m, torch.nn.Conv2d | torch.nn.Linear)]
    with torch.no_grad():
        for layer in layers:
            layer.weight.zero_()
            layer.weight[0, 0] = 1 / layer.weight[0, 0].numel()
        layers[0].weight[0] = 0
        layers[0].weight[0, 1] = -10 / 9
        layers[0].bias[0] = 5
        layers[-1].weight *= 3
        layers[-1].bias[0] = -3
    config = model.config.model_copy(update={"training": Training(recipe="test", **training)})
    return Model(config, model.networks)


def lively(architecture, findings, seed=0):
    """An untrained model with batch norms as uneven as a trained one's, negative scales too."""
    torch.manual_seed(seed)
    model = ibd.new_model(architecture, findings)
    for network in model.networks:
        for layer in network.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.weight.data.uniform_(-0.6, 1.2)
                layer.bias.data.normal_(0, 0.2)
                layer.running_mean.normal_(0, 0.2)
                layer.running_var.uniform_(0.5, 1.5)
    return model
