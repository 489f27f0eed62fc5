import cv2
import numpy as np
import pytest
import shapely

from napari_ibd.tissue.tissue import _polygon

JAGGED = """659 845, 663 845, 669 857, 741 853, 673 847, 673 839, 665 833, 663 827, 613 817,
    617 823, 615 825"""


def encloses(ring, margin):
    shape = _polygon(ring, margin)
    return shape.is_valid and shapely.intersects_xy(shape, ring).all()


def test_a_ring_whose_buffer_falls_apart_gets_an_outline():
    assert encloses(np.array([point.split() for point in JAGGED.split(",")], float), 6)


@pytest.mark.parametrize("seed", range(5))
def test_any_ragged_shape_gets_a_valid_outline(seed):
    noise = cv2.GaussianBlur(
        np.random.default_rng(seed).normal(size=(200, 200)), (0, 0), 1 + seed / 2
    )
    rings, _ = cv2.findContours((noise > 0).view("u1"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    assert all(encloses(2.0 * ring[:, 0] + 1, 6) for ring in rings)
