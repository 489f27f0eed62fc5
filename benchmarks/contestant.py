"""One tool's runs on one slide, from the file to the scores, in that tool's own environment.

usage: contestant.py TOOL ARCHITECTURE SLIDE RUNS
Prints a JSON list of [seconds, patches]. Imports and making the model are not timed.
"""

import json
import multiprocessing
import sys
import tempfile
import time
from pathlib import Path

GRIDS = {"section-cnn": (128, 8.0, 0.25), "resnet18": (512, 0.5, 0.0)}
"""Side in pixels, µm/px and overlap."""


def ours(architecture, slide):
    import napari_ibd as ibd

    model = ibd.new_model(architecture, ["finding"])

    def run(_):
        result = ibd.predict(ibd.open_slide(slide), [model], device="cpu", cam=True)
        assert len(result.sections)
        return result.patches["p_finding"].count()

    return run


def wsinfer(architecture, slide):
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
    # It takes every slide of a folder.
    folder = Path(tempfile.mkdtemp())
    (folder / slide.name).symlink_to(slide)

    def run(out):
        segment_and_patch_directory_of_slides(folder, out, size, mpp, overlap=overlap)
        run_inference(folder, out, model, num_workers=2)
        return len(pd.read_csv(out / "model-outputs-csv" / f"{slide.stem}.csv"))

    return run


def lazyslide(architecture, slide):
    import lazyslide as zs
    import torch
    from torchvision.transforms import v2

    size, mpp, overlap = GRIDS[architecture]
    network = plain_network(architecture)
    scale = v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])

    def run(out):
        opened = zs.open_wsi(slide, store=str(out))
        zs.pp.find_tissues(opened)
        zs.pp.tile_tissues(opened, size, stride_px=round(size * (1 - overlap)), mpp=mpp)
        options = {"model_name": architecture, "transform": scale, "pbar": False}
        return len(zs.tl.feature_extraction(opened, network, return_features=True, **options))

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
    tool, architecture, slide, runs = sys.argv[1:]
    tools = {"napari-ibd": ours, "WSInfer": wsinfer, "LazySlide": lazyslide}
    run, timings = tools[tool](architecture, Path(slide).resolve()), []
    for _ in range(int(runs)):
        with tempfile.TemporaryDirectory() as out:
            start = time.perf_counter()
            patches = int(run(Path(out)))
            timings.append([time.perf_counter() - start, patches])
    print("\n" + json.dumps(timings))
