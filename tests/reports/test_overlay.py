import numpy as np
import pytest
from slidemaking import SPOT, spotter

import napari_ibd as ibd
from napari_ibd.reports import overlay
from napari_ibd.reports.overlay import Kind, Overlay


@pytest.fixture(scope="module")
def result(biopsy_file):
    return ibd.predict(biopsy_file, [spotter()])


def box_of(mask, pixel):
    places = np.argwhere(mask)[:, ::-1]
    return [*places.min(0) * pixel, *(places.max(0) + 1) * pixel]


def test_heat_has_its_patchs_edges_at_every_zoom(result, monkeypatch):
    monkeypatch.setattr(overlay, "TOP_LEVEL", 16)
    (x, y, side), levels = SPOT, Overlay(Kind.PROBABILITY, "active").levels(result)
    assert len(levels) > 4
    for heat in levels:
        pixel = result.tissue.frame.downsample(heat.mpp)
        assert box_of(heat[:] > 0.5, pixel) == [x, y, x + side, y + side]


@pytest.mark.parametrize("pixel", [1, 4, 16])
def test_paint_lays_heat_on_any_part_of_a_slide(result, monkeypatch, pixel):
    monkeypatch.setattr(overlay, "TOP_LEVEL", 16)
    black, (x, y, side) = np.zeros((512 // pixel, 1024 // pixel, 3), np.uint8), SPOT
    painted = Overlay(Kind.PROBABILITY, "active").paint(result, black, -128, 256, 1024)
    expected = [x + 128, y - 256, x + 128 + side, y - 256 + side]
    assert box_of(painted[..., 1] > 0, pixel) == expected


def test_the_two_sides_of_grad_cam_are_named_and_lie_apart(result):
    sides = [Overlay(kind, "active") for kind in (Kind.CAM_FOR, Kind.CAM_AGAINST)]
    assert [side.title for side in sides] == ["Grad-CAM for active", "Grad-CAM against active"]
    heat = [side.levels(result)[0] for side in sides]
    assert [bool(h.value_at(448 * 4, 448 * 4)) for h in heat] == [True, False]
