import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_ibd as ibd
from napari_ibd.slides.level import resize

MPP, SIDE, STEP = 0.5, 1024, 4


@pytest.fixture(scope="module")
def ramps(tmp_path_factory):
    """Red gives a pixel's x, and green its y, in steps of `STEP`."""
    y, x = np.indices((SIDE, SIDE)) // STEP
    pixels = np.dstack([x, y, x * 0]).astype(np.uint8)
    with tifffile.TiffWriter(path := tmp_path_factory.mktemp("ramps") / "a.tiff") as tiff:
        for side in (SIDE, SIDE // 4):
            tiff.write(resize(pixels, side, side), tile=(64, 64), metadata=None)
    return ibd.open_slide(path, mpp=MPP)


@settings(derandomize=True, deadline=None, database=None)
@given(st.floats(0, 600), st.floats(0, 600), st.integers(1, 40), st.floats(0.2, 4))
def test_each_pixel_of_a_read_comes_from_its_own_place(ramps, x, y, side, mpp):
    pixels = ramps.read(x, y, side, side + 1, mpp)
    rows, columns = (np.indices(pixels.shape[:2]) + 0.5) * mpp / MPP
    places = (pixels[..., :2] + 0.5) * STEP
    # The corner and the size round to the coarse level's pixels, and the colours to a step.
    assert np.abs(places - np.dstack([x + columns, y + rows])).max() <= 1.5 * STEP
