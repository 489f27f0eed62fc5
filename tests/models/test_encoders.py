import pytest
from huggingface_hub import constants
from training.cohorts import write_encoder

import napari_ibd as ibd
from napari_ibd.models.config import Feed
from napari_ibd.models.encoders import load_encoder


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    return tmp_path


def test_offline_the_message_says_how_to_supply_the_weights(cache):
    with pytest.raises(ibd.ModelError, match="Offline, copy") as raised:
        load_encoder("lab/encoder", Feed(size=64))
    assert str(cache) in str(raised.value)


def test_a_copied_cache_serves_without_asking_the_hub(cache, monkeypatch):
    repository, commit = cache / "models--lab--encoder", "a" * 40
    write_encoder(repository / "snapshots" / commit, "test_resnet")
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.delattr("timm.models._hub.download_from_hf")
    assert load_encoder("lab/encoder", Feed(size=64)).config.name == "test_resnet"
