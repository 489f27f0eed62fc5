import numpy as np
import pytest
import torch
from slidemaking import SPOT, spotter

import napari_ibd as ibd
from napari_ibd.core.geometry import Frame, Grid
from napari_ibd.inference.heatmap import Cells, Heatmap, whole_pixels

OVERLAPPING = Grid(Frame(224, 128, 1), 128, 96)


def test_overlapping_probabilities_are_averaged_up_to_the_patches_edges():
    heat = Heatmap(OVERLAPPING, np.arange(2), np.array([0.2, 0.8]), whole_pixels(OVERLAPPING))
    assert heat.mpp == 32
    np.testing.assert_allclose(heat[0], [0.2, 0.2, 0.2, 0.5, 0.8, 0.8, 0.8])


def test_a_cell_sits_at_the_centre_of_its_receptive_field():
    values = np.zeros((2, 12, 12), np.float32)
    values[1, 3, 5] = 1
    heat = np.asarray(Heatmap(OVERLAPPING, np.arange(2), values, 96, Cells(19 / 128, 8 / 128)))
    centre = [np.average(axis + 0.5, weights=heat) for axis in np.indices(heat.shape)]
    assert centre == pytest.approx([19 + 3 * 8, 96 + 19 + 5 * 8], abs=0.05)


@pytest.mark.parametrize(("architecture", "cell"), [("section-cnn", 5), ("resnet18", 8)])
def test_the_stated_centres_are_those_of_the_networks(architecture, cell):
    model = ibd.new_model(architecture, ["a"])
    [config], [network], size = model.config.networks, model.networks, model.config.feed.size
    for name, layer in list(network.trunk.named_children()):
        if isinstance(layer, torch.nn.MaxPool2d):
            mean = torch.nn.AvgPool2d(layer.kernel_size, layer.stride, layer.padding)
            setattr(network.trunk, name, mean)
    inputs = torch.rand(1, 3, size, size, requires_grad=True)
    network.trunk(inputs)[0, :, cell, cell].sum().backward()
    reached = inputs.grad.abs().sum((0, 1, 2)).nonzero()
    centre = (reached.min() + reached.max() + 1) / 2
    assert centre == config.cam_origin + cell * config.cam_step


def test_any_window_is_that_part_of_the_whole(slide):
    cam = ibd.predict(slide, [spotter().retiled(overlap=0.25)]).cam("active")
    np.testing.assert_allclose(cam[31:77, 13:150], np.asarray(cam)[31:77, 13:150], atol=1e-6)


def test_grad_cam_lies_on_the_lesion_and_is_nan_on_glass(slide):
    result = ibd.predict(slide, [spotter()])
    cam, against = (np.asarray(result.cam("active", side)) for side in (False, True))
    down = result.cam("active").mpp / slide.mpp
    y, x = np.multiply(np.unravel_index(np.nanargmax(cam), cam.shape), down)
    assert cam.shape == (slide.height / down, slide.width / down)
    assert SPOT[0] <= x < SPOT[0] + SPOT[2]
    assert SPOT[1] <= y < SPOT[1] + SPOT[2]
    assert np.isnan(cam[0, 0])
    assert np.nanmax(against) > 0
    assert np.nanmax(cam * against) == 0
