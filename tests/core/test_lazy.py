import numpy as np
import pytest

from napari_ibd.core.lazy import LazyImage

WHOLE = np.arange(7 * 9 * 3).reshape(7, 9, 3)


class Windows(LazyImage):
    shape, dtype, chunks = WHOLE.shape, WHOLE.dtype, (4, 4, 3)

    def window(self, left, top, width, height):
        return WHOLE[top : top + height, left : left + width]


@pytest.mark.parametrize(
    "key",
    [
        *(np.s_[:], np.s_[2], np.s_[-1, -2], np.s_[1:5, 3:], np.s_[::3, 7:1:-2], np.s_[4:2]),
        *(np.s_[2:99, 1, 2], np.s_[..., 0], np.s_[[1, 2], [3, 4]]),
    ],
)
def test_indexing_is_that_of_an_array(key):
    np.testing.assert_array_equal(Windows()[key], WHOLE[key], strict=True)
