import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_ibd.core.geometry import Frame
from napari_ibd.tissue.grid import Tiling


@settings(derandomize=True, deadline=None, database=None)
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


def test_patches_cover_the_same_microns_whatever_the_scanner():
    sizes = [Tiling(size=512, mpp=0.5).grid(Frame(9000, 9000, mpp)).size for mpp in (0.25, 0.265)]
    assert sizes == [1024, 966]
