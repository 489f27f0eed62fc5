import pytest
from training.cohorts import write_encoder, write_images, write_slides

from napari_ibd.training.cache import VARIABLE


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    return write_images(tmp_path_factory.mktemp("images"))


@pytest.fixture(scope="session")
def slides(tmp_path_factory):
    return write_slides(tmp_path_factory.mktemp("slides"))


@pytest.fixture(scope="session")
def frozen(tmp_path_factory):
    """Settings for the recipes with a frozen encoder."""
    encoder = write_encoder(tmp_path_factory.mktemp("encoder"), "test_resnet")
    return {"encoder": encoder, "size": 64, "mpp": 8}
