import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_ibd.core.geometry import Frame, placement
from napari_ibd.inference.heatmap import Heatmap, whole_pixels
from napari_ibd.tissue.grid import Patches, Tiling

seeded = settings(derandomize=True, deadline=None, database=None)
frames = st.builds(Frame, st.integers(1, 4000), st.integers(1, 4000), st.floats(0.2, 2))
tilings = st.builds(
    Tiling,
    size=st.sampled_from([128, 224, 512]),
    mpp=st.floats(1, 8),
    overlap=st.sampled_from([0, 0.25, 0.5, 0.75]),
)
grids = st.builds(Tiling.grid, tilings, frames)
shares = st.floats(0, 0.999)


@seeded
@given(
    st.integers(1, 30_000),
    st.integers(1, 30_000),
    st.floats(0.2, 2),
    st.sampled_from([0, 0.25, 0.5]),
    st.floats(0, 0.999),
)
def test_the_grid_covers_the_slide_and_finds_the_patch_under_a_point(w, h, mpp, overlap, at):
    grid = Tiling(size=512, mpp=1, overlap=overlap).grid(Frame(w, h, mpp))
    x, y = grid.corners()
    assert x.max() < w <= x.max() + grid.size + 1
    assert y.max() < h <= y.max() + grid.size + 1
    assert np.diff(np.unique(x)).max(initial=0) <= grid.size + 1
    patch = grid.patch_at(at * w, at * h)
    assert -1 <= at * w - x[patch] <= grid.size + 1
    assert -1 <= at * h - y[patch] <= grid.size + 1


@seeded
@given(grids)
def test_no_corner_drifts_and_each_patch_is_found_at_its_centre(grid):
    x, y = grid.corners()
    exact_um = np.indices(grid.shape).reshape(2, -1) * grid.stride_um
    assert np.abs([y, x] - exact_um / grid.frame.mpp).max() <= 0.5001
    for number, (across, down) in enumerate(np.column_stack([x, y]) + grid.size / 2):
        inside = across < grid.frame.width and down < grid.frame.height
        assert grid.patch_at(across, down) == (number if inside else None)


@seeded
@given(grids)
def test_the_own_parts_of_overlapping_patches_meet(grid):
    boxes = Patches(grid, pd.DataFrame()).boxes(slice(grid.shape[1]), own=True)
    left, _, right, _ = np.array([box.bounds for box in boxes]).T
    assert np.abs(left[1:] - right[:-1]).max(initial=0) <= 1.5


@seeded
@given(frames, st.floats(0.1, 64))
def test_a_raster_covers_the_slide_from_its_corner_with_no_pixel_to_spare(frame, mpp):
    spare = np.multiply(frame.shape(mpp), mpp) - np.multiply((frame.height, frame.width), frame.mpp)
    assert ((spare > -1e-6) & (spare < mpp + 1e-6)).all()
    scale, shift = placement(mpp, frame.mpp)
    assert (scale, shift - scale / 2) == pytest.approx((mpp, -frame.mpp / 2))


@seeded
@given(grids, shares)
def test_a_patchs_heat_lies_on_just_that_patch(grid, share):
    number = int(share * np.prod(grid.shape))
    heat = Heatmap(grid, np.array([number]), np.ones(1, np.float32), whole_pixels(grid))
    down = grid.frame.downsample(heat.mpp)
    lit = np.argwhere(np.asarray(heat) == 1)
    corner = np.array(grid.corners())[::-1, number]
    far = np.minimum(corner + grid.size, np.multiply(heat.shape, down))
    assert lit.min(axis=0) * down == pytest.approx(corner, abs=0.501)
    assert (lit.max(axis=0) + 1) * down == pytest.approx(far, abs=1.001)


def test_patches_cover_the_same_microns_whatever_the_scanner():
    sizes = [Tiling(size=512, mpp=0.5).grid(Frame(9000, 9000, mpp)).size for mpp in (0.25, 0.265)]
    assert sizes == [1024, 966]
