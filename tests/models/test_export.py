import json
from dataclasses import replace

import jsonschema
import numpy as np
import onnxruntime
import pytest
import torch
from scipy.special import expit
from slidemaking import lively, spotter
from torchvision.transforms.functional import normalize

import napari_ibd as ibd
from napari_ibd.cli import main
from napari_ibd.models.config import Calibration
from napari_ibd.models.export import wsinfer
from napari_ibd.models.keras.stack import LogOdds


@pytest.fixture(scope="module")
def scored(biopsy_file):
    """A calibrated model of two findings, five patches from 0 to 1, and our probabilities."""
    model = lively("section-cnn", ["active", "chronic"]).retiled(
        mean=(0.6, 0.5, 0.4), std=(0.1,) * 3
    )
    calibrated = {"calibration": Calibration(scale=3, shift=-0.5)}
    networks = [
        own.model_copy(update={"findings": (own.findings[0].model_copy(update=calibrated),)})
        for own in model.config.networks
    ]
    model = replace(model, config=model.config.model_copy(update={"networks": tuple(networks)}))
    slide = ibd.open_slide(biopsy_file)
    patches = ibd.predict(slide, [model]).patches.dropna(subset="p_active")[:5]
    pixels = np.stack([model.config.feed.read(slide, p.x, p.y) for p in patches.itertuples()])
    assert patches["p_active"].std() > 1e-3
    return model, torch.tensor(pixels).permute(0, 3, 1, 2) / 255, patches


def load(folder):
    """As WSInfer does, in a torch that has no public way left."""
    return torch.jit._serialization.load(folder / "torchscript_model.pt")


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_wsinfer_gets_a_softmax_for_each_finding(scored, tmp_path):
    model, pixels, patches = scored
    for folder in ibd.export_model(model, tmp_path):
        config = json.loads((folder / "config.json").read_text())
        resize, _, scaling = config["transform"]
        assert resize["arguments"] == {"size": config["patch_size_pixels"]}
        assert config["class_names"] == [f"not {folder.name}", folder.name]
        assert "untrained" in (folder / "README.md").read_text()
        theirs = load(folder)(normalize(pixels, **scaling["arguments"])).softmax(1)
        np.testing.assert_allclose(theirs[:, 1], patches[f"p_{folder.name}"], atol=1e-5)


def test_the_config_meets_the_schema_of_wsinfer(data, tmp_path, capfd):
    spotter(synthetic=True).save(tmp_path / "model")
    command = ["model", "export", str(tmp_path / "model"), "--out"]
    assert main([*command, str(tmp_path / "out")]) == 0
    assert "synthetic" in capfd.readouterr().err
    schema = json.loads((data / "exchange/wsinfer/model-config.schema.json").read_text())
    jsonschema.validate(json.loads((tmp_path / "out" / "config.json").read_text()), schema)
    assert main([*command, str(tmp_path / "model")]) == 1
    ibd.load_model(tmp_path / "model")


def test_onnx_runtime_gives_our_probabilities(scored, tmp_path):
    model, pixels, patches = scored
    [path] = ibd.export_model(model, tmp_path / "a.onnx", findings=["chronic", "active"])
    session = onnxruntime.InferenceSession(path)
    logits, probabilities = session.run(None, {"pixels": pixels.numpy()})
    np.testing.assert_allclose(probabilities, patches[["p_chronic", "p_active"]], atol=1e-5)
    np.testing.assert_allclose(expit(logits), probabilities, atol=1e-6)
    assert session.get_modelmeta().custom_metadata_map["findings"] == '["chronic", "active"]'
    assert b"section_cnn.py" not in path.read_bytes()


def test_a_trace_is_tied_to_no_device():
    assert "Device" not in str(wsinfer._traced(LogOdds(), torch.zeros(2, 3)).graph)


def test_what_would_give_other_answers_is_refused(tmp_path, monkeypatch):
    with pytest.raises(ibd.ModelError, match="stain"):
        ibd.export_model(spotter().retiled(stain="macenko"), tmp_path)
    monkeypatch.setattr(
        wsinfer, "_traced", lambda module, _: lambda inputs: module(inputs) + torch.arange(2)
    )
    with pytest.raises(ibd.ModelError, match="would be off by"):
        ibd.export_model(spotter(), tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_torch_without_torchscript_says_so(tmp_path, monkeypatch):
    monkeypatch.delattr(torch.jit._trace, "trace")
    with pytest.raises(ibd.ModelError, match="no longer writes TorchScript"):
        ibd.export_model(spotter(), tmp_path)
