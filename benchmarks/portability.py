"""How far real WSInfer and ONNX Runtime are from our probabilities, with exported models.

usage: portability.py SLIDE
SLIDE is a real biopsy with a known µm/px. It fails if a gap on the same pixels is over 1e-3.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
from peers import HERE, python_of

import napari_ibd as ibd
from napari_ibd.demo.run import MODEL as DEMO
from napari_ibd.models.config import Feed, Finding
from napari_ibd.models.encoders import load_encoder, with_heads
from napari_ibd.slides.writer import write_slide

SIDE = 2688
ENCODERS = {"ResNet18": "resnet18.tv_in1k", "ViT": "vit_tiny_patch16_224.augreg_in21k_ft_in1k"}


def cut_out(source, path):
    """The square around the patch with most nuclei."""
    slide = ibd.open_slide(source)
    patches = ibd.predict(slide).patches.query("tissue > 0.9")
    x, y = patches.loc[patches["cellularity"].idxmax(), ["x", "y"]] - SIDE // 2
    write_slide(path, slide.read(x, y, SIDE, SIDE), slide.mpp)
    return ibd.open_slide(path)


def with_random_head(name, slide):
    """Scaled so that its probabilities on this slide spread over the whole range."""
    encoder = load_encoder(name, Feed(size=224, mpp=slide.mpp))
    embeddings = torch.tensor(ibd.predict(slide, [encoder]).scores[0].arrays["embedding-0"])
    torch.manual_seed(0)
    linear = torch.nn.Linear(embeddings.shape[1], 1).requires_grad_(False)
    linear.weight *= 2 / linear(embeddings).std()
    linear.bias -= linear(embeddings).mean()
    return with_heads(encoder, [torch.nn.ModuleDict({"linear": linear})], [Finding(name="active")])


def compare(name, model, slide, folder, *, same_pixels=True):
    finding, feed = model.findings[0], model.config.feed
    ours = ibd.predict(slide, [model]).patches.dropna(subset=f"p_{finding}")
    ibd.export_model(model, folder, "wsinfer", [finding])
    command = [python_of("WSInfer"), HERE / "in_wsinfer.py", slide.path.parent, folder]
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        sys.exit(done.stderr)
    [table], [tiles] = (folder.glob(f"model-outputs-*/*.{kind}") for kind in ("csv", "geojson"))
    theirs = pd.read_csv(table)
    both = ours.merge(theirs, left_on=["x", "y"], right_on=["minx", "miny"])
    p = both[f"p_{finding}"].to_numpy()
    gaps = [np.abs(p - both[f"prob_{finding}"]).max()]
    [onnx] = ibd.export_model(model, folder / "model.onnx", findings=[finding])
    pixels = np.stack([feed.read(slide, x, y) for x, y in both[["x", "y"]].to_numpy()])
    inputs = {"pixels": pixels.transpose(0, 3, 1, 2) / np.float32(255)}
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from onnxruntime import InferenceSession

    gaps.append(np.abs(p - InferenceSession(onnx).run(None, inputs)[1][:, 0]).max())
    for file in (table, tiles):
        ibd.import_file(file, study := ibd.open_study(folder / file.suffix[1:]), slide=slide)
        back = study.result(slide).patches[f"p_{finding}"].dropna()
        np.testing.assert_allclose(sorted(back), sorted(theirs[f"prob_{finding}"]), atol=1e-6)
    spread = f"{len(both)} | {p.min():.2f} to {p.max():.2f}"
    print(f"| {name} | {spread} | {gaps[0]:.1e} | {gaps[1]:.1e} |", flush=True)
    return max(gaps) if same_pixels else gaps[1]


if __name__ == "__main__":
    [source] = sys.argv[1:]
    print("| Model | Patches | Probabilities | WSInfer | ONNX Runtime |\n|---|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        slide = cut_out(source, Path(scratch, "slides", "cut.tiff"))
        demo = ibd.load_model(DEMO).retiled(mpp=slide.mpp, overlap=0, padding="glass")
        gaps = [compare("Section CNN", demo, slide, Path(scratch, "demo"))]
        for name, encoder in ENCODERS.items():
            model = with_random_head(encoder, slide)
            gaps.append(compare(name, model, slide, Path(scratch, name)))
            if name == "ResNet18":
                shrunk, folder = model.retiled(mpp=2 * slide.mpp), Path(scratch, "shrunk")
                gaps.append(
                    compare(
                        f"{name}, each resizing by half", shrunk, slide, folder, same_pixels=False
                    )
                )
    sys.exit(not np.max(gaps) <= 1e-3)
