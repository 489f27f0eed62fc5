import os
from pathlib import Path

import pytest

# Tests run exported models in ONNX Runtime, which would report to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def data():
    """The folder of real slides and images, which is not part of the repository."""
    folder = os.environ.get("NAPARI_IBD_DATA")
    if not folder:
        pytest.skip("set NAPARI_IBD_DATA to the folder of real data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def biopsy_file(tmp_path_factory):
    from slidemaking import biopsy

    return biopsy(tmp_path_factory.mktemp("slides") / "biopsy.tiff")


@pytest.fixture
def slide(biopsy_file):
    import napari_ibd as ibd

    return ibd.open_slide(biopsy_file)


@pytest.fixture
def study(tmp_path):
    import napari_ibd as ibd

    return ibd.open_study(tmp_path / "study")
