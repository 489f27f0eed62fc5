import json

import numpy as np
import onnxruntime
import pytest
import timm
import torch
import torchvision
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional as F

import napari_ibd as ibd
from napari_ibd.cli import main
from napari_ibd.inference.engine import Engine
from napari_ibd.models.devices import choose_device
from napari_ibd.models.wsinfer import networks

MEAN, STD = [0.7, 0.5, 0.6], [0.11, 0.15, 0.1]


def zoo_folder(folder, architecture, weights, classes=("Other", "Tumor"), size=64, **changes):
    steps = {"Resize": {"size": size}, "ToTensor": None, "Normalize": {"mean": MEAN, "std": STD}}
    config = {
        "architecture": architecture,
        "num_classes": len(classes),
        "class_names": classes,
        "patch_size_pixels": 2 * size,
        "spacing_um_px": 4,
        "transform": [{"name": name, "arguments": given} for name, given in steps.items()],
    }
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config | changes))
    if weights is not None:
        save_file(weights, folder / "model.safetensors")
    return folder


def compare(model, theirs):
    """Their probabilities must vary, or any network would pass."""
    size = model.config.feed.size
    pixels = np.random.default_rng(0).integers(256, size=(3, size, size, 3), dtype="u1")
    pixels //= np.array([1, 2, 9], "u1")[:, None, None, None]
    [ours] = Engine([model], choose_device("cpu")).run(model, pixels, cam=True)
    scaled = (torch.tensor(pixels) / 255 - torch.tensor(MEAN)) / torch.tensor(STD)
    logits = theirs(scaled.permute(0, 3, 1, 2)).detach()
    expected = logits.softmax(1) if logits.shape[1] > 1 else logits.sigmoid()
    assert expected.std(0).max() > 1e-3
    np.testing.assert_allclose(torch.tensor(ours.logits).sigmoid(), expected, atol=1e-5)
    assert ours.cam.shape[:2] == expected.shape
    assert ours.cam.any()


@pytest.mark.parametrize("classes", [["a"], ["a", "b", "c"]])
def test_a_resnet_gives_the_probabilities_of_torchvision(tmp_path, classes, capfd):
    torch.manual_seed(0)
    theirs = torchvision.models.resnet18(num_classes=len(classes)).eval()
    folder = zoo_folder(tmp_path / "zoo", "resnet18", theirs.state_dict(), classes)
    assert main(["model", "import", str(folder), "--out", str(tmp_path / "ours")]) == 0
    assert "64 px at 8 µm/px" in capfd.readouterr().out
    compare(ibd.load_model(tmp_path / "ours"), theirs)


def test_vgg_with_its_shortened_classifier(tmp_path):
    torch.manual_seed(0)
    with torch.device("meta"):
        theirs = torchvision.models.vgg16(init_weights=False)
    theirs.features.to_empty(device="cpu")
    for name, weights in theirs.features.named_parameters():
        nn.init.kaiming_normal_(weights) if "weight" in name else nn.init.zeros_(weights)
    theirs.classifier = nn.Sequential(
        nn.Linear(25088, 1024), nn.ReLU(), nn.Dropout(), nn.Linear(1024, 2)
    )
    compare(
        ibd.import_model(zoo_folder(tmp_path / "a", "vgg16mod", theirs.state_dict())), theirs.eval()
    )


def test_a_preactivation_resnet_from_the_names_of_its_weights(tmp_path):
    torch.manual_seed(0)
    own = networks.build(2, "preactresnet34").state_dict()
    w = {k.removeprefix("trunk.").replace("head.0.", "linear."): v for k, v in own.items()}

    def active(x, name):
        return F.batch_norm(
            x, *(w[f"{name}.{k}"] for k in ("running_mean", "running_var", "weight", "bias"))
        ).relu()

    def theirs(x):
        x = F.max_pool2d(F.conv2d(x, w["conv1.weight"], None, 2, 3), 3, 2, 1)
        for at in [
            f"layer{n}.{m}" for n, count in enumerate((3, 4, 6, 3), 1) for m in range(count)
        ]:
            y, stride = active(x, f"{at}.bn1"), 1 + (at in ("layer2.0", "layer3.0", "layer4.0"))
            x = F.conv2d(y, w[f"{at}.shortcut.0.weight"], None, 2) if stride > 1 else x
            y = active(F.conv2d(y, w[f"{at}.conv1.weight"], None, stride, 1), f"{at}.bn2")
            x = x + F.conv2d(y, w[f"{at}.conv2.weight"], None, 1, 1)
        return F.linear(x.mean((2, 3)), w["linear.weight"], w["linear.bias"])

    compare(ibd.import_model(zoo_folder(tmp_path / "a", "preactresnet34", w)), theirs)


def test_any_network_of_timm_analyses_a_slide(tmp_path, slide):
    torch.manual_seed(0)
    theirs = timm.create_model("test_resnet", num_classes=2, zero_init_last=False).eval()
    folder = zoo_folder(tmp_path / "a", "test_resnet", theirs.state_dict())
    model = ibd.import_model(folder / "config.json", findings=["normal", "abnormal"])
    compare(model, theirs)
    result = ibd.predict(slide, [model])
    patches = result.patches.dropna(subset="p_normal")
    assert (patches["p_normal"] + patches["p_abnormal"]).tolist() == pytest.approx([1] * 48)
    assert np.isfinite(result.cam("abnormal")[:]).any()


def test_a_softmax_survives_the_way_to_onnx(tmp_path):
    torch.manual_seed(0)
    theirs = timm.create_model("test_resnet", num_classes=3, zero_init_last=False).eval()
    model = ibd.import_model(
        zoo_folder(tmp_path / "a", "test_resnet", theirs.state_dict(), [*"abc"])
    )
    [path] = ibd.export_model(model, tmp_path, "onnx")
    pixels = torch.rand(1, 3, 64, 64)
    _, exported = onnxruntime.InferenceSession(path).run(None, {"pixels": pixels.numpy()})
    expected = theirs(torchvision.transforms.Normalize(MEAN, STD)(pixels)).softmax(1)
    np.testing.assert_allclose(exported, expected.detach(), atol=1e-5)


def test_the_real_config_feeds_as_wsinfer_does(data):
    from napari_ibd.models.wsinfer.config import WsinferConfig

    config = data / "exchange" / "wsinfer" / "breast-tumor-resnet34.config.json"
    feed = WsinferConfig.read(config).feed(0)
    assert (feed.size, feed.size * feed.mpp, feed.mean[0]) == (224, 350 * 0.25, 0.7238)
    with pytest.raises(ibd.ModelError, match=r"has no model\.safetensors"):
        ibd.import_model(config)
    with pytest.raises(ibd.ModelError, match="not the config of a WSInfer model"):
        ibd.import_model(config.with_name("model-config.schema.json"))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"architecture": "hf-hub:a/b"}, "is unknown"),
        ({"num_classes": 3}, "num_classes"),
        ({"class_names": ["a", "a"]}, "twice"),
        ({"transform": [{"name": "Eval"}]}, "transform"),
        ({"size": [64, 32], "patch_size_pixels": 64}, "square"),
        ({}, "not the weights of a test_resnet"),
    ],
)
def test_a_folder_that_does_not_add_up_is_refused(tmp_path, changes, cause):
    options = {"architecture": "test_resnet", "weights": {"a": torch.ones(1)}} | changes
    with pytest.raises(ibd.ModelError, match=cause):
        ibd.import_model(zoo_folder(tmp_path / "a", **options), tmp_path / "out")
    assert not (tmp_path / "out").exists()
