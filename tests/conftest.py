import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real slides and images, which is not part of the repository."""
    folder = os.environ.get("NAPARI_IBD_DATA")
    if not folder:
        pytest.skip("set NAPARI_IBD_DATA to the folder of real data")
    return Path(folder).resolve()
