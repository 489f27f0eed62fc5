import pytest
from training.teaching.patches import rate_slide

import napari_ibd as ibd
from napari_ibd.models.config import Feed
from napari_ibd.training.teaching import pupil


@pytest.fixture(autouse=True)
def stand_in(request, monkeypatch, frozen):
    """A tiny encoder, on patches that suit the tiny slides."""
    if "data" not in request.fixturenames:
        monkeypatch.setattr(pupil, "IMAGENET_RESNET18", frozen["encoder"])
        monkeypatch.setattr(pupil, "FEED", Feed(size=64, mpp=8))


@pytest.fixture
def study(tmp_path):
    return ibd.open_study(tmp_path / "study")


@pytest.fixture
def add(study, slides):
    """Slides with an odd number have a lesion."""
    return lambda number: study.add(slides.parent / f"slide-{number}.tiff")


@pytest.fixture
def rated(study, add):
    return rate_slide(study, add(1))
