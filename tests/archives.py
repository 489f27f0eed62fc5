"""A small archive of slides, and whether two runs on it agree."""

import numpy as np
import pandas as pd
from slidemaking import biopsy


def archive(folder, count):
    return [biopsy(folder / f"{n:02}.tiff", lesion=n % 2 == 0, seed=n) for n in range(count)]


def assert_same_result(found, expected):
    pd.testing.assert_frame_equal(found.patches, expected.patches, atol=1e-6)
    pd.testing.assert_frame_equal(found.sections, expected.sections, atol=1e-6)
    np.testing.assert_array_equal(found.tissue.labels, expected.tissue.labels)
    for finding in expected.findings:
        np.testing.assert_allclose(found.cam(finding), expected.cam(finding), atol=1e-5)
