"""One tool's runs, from the file to the scores, in that tool's own environment.

usage: contestant.py TOOL ARCHITECTURE SLIDE...
Prints a JSON list of [seconds, patches]. Imports and making the model are not timed.
"""

import json
import multiprocessing
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

GRIDS = {"section-cnn": (128, 8.0, 0.25), "resnet18": (512, 0.5, 0.0)}
"""Side in pixels, µm/px and overlap."""


def ours(architecture, findings=1, precision="fp32"):
    import napari_ibd as ibd

    model = ibd.new_model(architecture, [f"finding{number}" for number in range(findings)])

    def run(slide, _):
        result = ibd.predict(slide, [model], device="cpu", precision=precision, cam=True)
        assert len(result.sections)
        assert result.scores[0].made["precision"] == precision
        return result.patches["p_finding0"].count()

    return run


def wsinfer(architecture):
    import pandas as pd
    import torch
    from wsinfer.modellib.models import LocalModelTorchScript
    from wsinfer.modellib.run_inference import run_inference
    from wsinfer.patchlib import segment_and_patch_directory_of_slides
    from wsinfer_zoo.client import ModelConfiguration, TransformConfigurationItem

    size, mpp, overlap = GRIDS[architecture]
    weights = Path(tempfile.mkdtemp(), "model.pt")
    torch.jit.script(plain_network(architecture)).save(weights)
    steps = [("Resize", {"size": size}), ("ToTensor", None)]
    config = ModelConfiguration(
        architecture=architecture,
        num_classes=2,
        class_names=["no", "yes"],
        patch_size_pixels=size,
        spacing_um_px=mpp,
        transform=[TransformConfigurationItem(*step) for step in steps],
    )
    model = LocalModelTorchScript(config, str(weights))

    def run(slide, out):
        # It takes every slide of a folder.
        (folder := out / "slides").mkdir()
        (folder / slide.name).symlink_to(slide)
        segment_and_patch_directory_of_slides(folder, out, size, mpp, overlap=overlap)
        run_inference(folder, out, model, num_workers=2)
        return len(pd.read_csv(out / "model-outputs-csv" / f"{slide.stem}.csv"))

    return run


def lazyslide(architecture):
    import lazyslide as zs
    import torch
    from torchvision.transforms import v2

    size, mpp, overlap = GRIDS[architecture]
    network = plain_network(architecture)
    scale = v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])

    def scale_of(opened):
        """It refuses to enlarge."""
        return max(mpp, opened.properties.mpp)

    def run(slide, out):
        opened = zs.open_wsi(slide, store=str(out))
        zs.pp.find_tissues(opened)
        zs.pp.tile_tissues(
            opened, size, stride_px=round(size * (1 - overlap)), mpp=scale_of(opened)
        )
        options = {"model_name": architecture, "transform": scale, "pbar": False}
        return len(zs.tl.feature_extraction(opened, network, return_features=True, **options))

    return run


def tiatoolbox(architecture):
    import zarr
    from openslide import OpenSlide
    from tiatoolbox.models.architecture.vanilla import CNNModel
    from tiatoolbox.models.engine.patch_predictor import PatchPredictor
    from torch import nn

    size, mpp, overlap = GRIDS[architecture]
    model = CNNModel("resnet18", num_classes=2)
    if architecture == "section-cnn":
        model.feat_extract, model.classifier = plain_network(architecture)[:-5], nn.Linear(128, 2)
    options = {
        "patch_mode": False,
        "input_resolutions": [{"units": "mpp", "resolution": mpp}],
        "patch_input_shape": (size, size),
        "stride_shape": (round(size * (1 - overlap)),) * 2,
        "output_type": "zarr",
        "return_probabilities": True,
    }

    def run(slide, out):
        # It does not read the resolution tags of a plain TIFF.
        options["wsireader_kwargs"] = {"mpp": float(OpenSlide(slide).properties["openslide.mpp-x"])}
        stores = PatchPredictor(model, verbose=False).run([slide], save_dir=out / "o", **options)
        return zarr.open(next(iter(stores.values())))["coordinates"].shape[0]

    return run


def autograd(architecture):
    """Grad-CAM as it is usually taken: a hook on the last block, and a whole backward pass."""
    import numpy as np
    import torch

    import napari_ibd as ibd

    size, mpp, _ = GRIDS[architecture]
    network, seen = plain_network(architecture), []
    network.layer4.register_forward_hook(lambda _, __, features: seen.append(features))

    def run(slide, _):
        opened = ibd.open_slide(slide)
        corners = ibd.predict(opened).patches.query("excluded == ''")[["x", "y"]].to_numpy()
        for batch in np.array_split(corners, len(corners) // 8 + 1):
            pixels = np.stack([opened.read(x, y, size, size, mpp) for x, y in batch])
            logits = network(torch.from_numpy(pixels).permute(0, 3, 1, 2).contiguous() / 255)
            (features := seen.pop()).retain_grad()
            logits[:, 1].sum().backward()
            (features.grad.mean((2, 3), keepdim=True) * features).sum(1).relu()
        return len(corners)

    return run


def plain_network(architecture):
    """The same layers as ours, as anyone would write them."""
    from torch import nn
    from torchvision.models import resnet18

    if architecture == "resnet18":
        return resnet18(num_classes=2).eval()
    network, before = nn.Sequential(), 3
    for after in (16, 32, 64, 128):
        network.extend(
            [nn.Conv2d(before, after, 3), nn.ELU(), nn.BatchNorm2d(after), nn.MaxPool2d(2)]
        )
        before = after
    head = [nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(128, 256), nn.ELU(), nn.Linear(256, 2)]
    return network.extend(head).eval()


if __name__ == "__main__":
    multiprocessing.set_start_method("fork")  # The peers' loaders are written for it.
    tool, architecture, *slides = sys.argv[1:]
    tools = {
        "napari-ibd": ours,
        "int8": partial(ours, precision="int8"),
        "three": partial(ours, findings=3),
        "autograd": autograd,
        "WSInfer": wsinfer,
        "TIAToolbox": tiatoolbox,
        "LazySlide": lazyslide,
    }
    run, timings = tools[tool](architecture), []
    for slide in slides:
        with tempfile.TemporaryDirectory() as out:
            start = time.perf_counter()
            patches = int(run(Path(slide).resolve(), Path(out)))
            timings.append([time.perf_counter() - start, patches])
    print("\n" + json.dumps(timings))
