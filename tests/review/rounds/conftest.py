import pytest
from review.raters import add_slides

import napari_ibd as ibd
from napari_ibd.review import places


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(places, "user_data_path", lambda *_, **__: tmp_path / "home")


@pytest.fixture
def drawn(study):
    """A round of four sections, and one of them again."""
    add_slides(study, 2)
    return ibd.new_round(study, findings=["active"], repeats=1)


@pytest.fixture
def pack(study, drawn, tmp_path):
    from napari_ibd.review.rounds.pack import Pack

    return Pack(ibd.pack_round(study, tmp_path / "pack").folder)
