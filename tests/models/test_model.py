import json

import pytest
import torch
from slidemaking import lively

import napari_ibd as ibd


@pytest.fixture
def folder(tmp_path):
    lively("section-cnn", ["active", "chronic"]).save(tmp_path / "m")
    return tmp_path / "m"


def test_a_saved_model_is_the_same_model(folder):
    loaded = ibd.load_model(folder)
    assert loaded.findings == ["active", "chronic"]
    assert loaded.fingerprint() == lively("section-cnn", ["active", "chronic"]).fingerprint()
    assert loaded.fingerprint() != lively("section-cnn", ["active", "chronic"], 1).fingerprint()


def test_the_section_cnn_has_the_published_layers():
    [network] = ibd.new_model("section-cnn", ["active"]).networks
    convolutions = sum(9 * a * b + b for a, b in [(3, 16), (16, 32), (32, 64), (64, 128)])
    expected = convolutions + 2 * (16 + 32 + 64 + 128) + (128 * 256 + 256) + 257
    assert sum(weights.numel() for weights in network.parameters()) == expected


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("weights.safetensors", lambda content: content[:-100]),
        ("weights.safetensors", lambda content: content[:-4] + b"\1\2\3\4"),
        ("config.json", lambda content: content[:50]),
        ("config.json", lambda content: b"[1]"),
        ("config.json", lambda content: content.replace(b'"size": 128', b'"size": 0')),
        ("config.json", lambda content: content.replace(b'": "section-cnn",', b'": "os:system",')),
    ],
)
def test_a_damaged_model_gives_one_line(folder, name, spoil):
    (folder / name).write_bytes(spoil((folder / name).read_bytes()))
    with pytest.raises(ibd.ModelError, match=r"\A.*m: the model is damaged.*again\.\Z"):
        ibd.load_model(folder)


def test_a_newer_format_is_refused(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"format": 99}))
    with pytest.raises(ibd.ModelError, match="newer"):
        ibd.load_model(folder)


def test_saving_leaves_a_folders_other_files_alone(folder, tmp_path):
    (folder / "notes.txt").write_text("mine")
    ibd.new_model("section-cnn", ["granuloma"]).save(folder)
    assert ibd.load_model(folder).findings == ["granuloma"]
    assert (folder / "notes.txt").read_text() == "mine"
    (tmp_path / "config.json").write_text("another program's")
    with pytest.raises(ibd.ModelError, match="something other"):
        ibd.load_model(folder).save(tmp_path)


def test_resnet18_is_torchvisions():
    from torchvision.models import resnet18

    theirs, [ours] = resnet18().eval(), ibd.new_model("resnet18", ["a"]).networks
    theirs.fc = torch.nn.Identity()
    ours.trunk.load_state_dict(theirs.state_dict())
    inputs = torch.rand(2, 3, 64, 64)
    torch.testing.assert_close(ours.eval().pool(ours.trunk(inputs)), theirs(inputs))


def test_a_report_stays_only_with_its_own_model(folder):
    (report := folder / "report.html").write_text("AUC 0.9")
    ibd.load_model(folder).save(folder)
    assert report.exists()
    lively("section-cnn", ["active"], seed=1).save(folder)
    assert not report.exists()


def test_a_report_goes_when_the_same_weights_get_other_settings(folder):
    (report := folder / "report.html").write_text("AUC 0.9")
    ibd.load_model(folder).retiled(overlap=0.5).save(folder)
    assert not report.exists()


def test_a_report_of_no_earlier_model_is_left_alone(tmp_path):
    (report := tmp_path / "report.html").write_text("a case")
    ibd.new_model("section-cnn", ["active"]).save(tmp_path)
    assert report.exists()


def test_a_report_that_cannot_go_keeps_its_model(folder):
    """As on Windows, while Excel has the file open."""
    (folder / "predictions.csv").mkdir()
    with pytest.raises(ibd.IbdError, match="cannot be written"):
        ibd.new_model("section-cnn", ["granuloma"]).save(folder)
    assert ibd.load_model(folder).findings == ["active", "chronic"]


@pytest.mark.parametrize("arguments", [[], {"global_pool": "none such"}, {"num_heads": 0}])
def test_options_that_build_no_network_give_one_line(folder, arguments):
    config = json.loads((folder / "config.json").read_text())
    options = {"name": "vit_tiny_patch16_224", "arguments": arguments}
    config["networks"][0] |= {"architecture": "timm", "options": options}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(ibd.ModelError, match="the model is damaged"):
        ibd.load_model(folder)
