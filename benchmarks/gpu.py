"""Inference and training on a CUDA device, beside a plain DataLoader loop.

    python benchmarks/gpu.py inference SLIDE
    python benchmarks/gpu.py training

The plain loops keep torch's defaults, under which convolutions round their inputs to 10 bits.
"""

import os
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd
import torch
import typer
from contestant import plain_network
from mosaic import write_mosaic
from openslide import OpenSlide
from PIL import Image
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

import napari_ibd as ibd
from napari_ibd.models.devices import choose_device
from napari_ibd.training.cache import BLOCK, Stack, store
from napari_ibd.training.fits import LEARNERS
from napari_ibd.training.learner import Lesson
from napari_ibd.training.recipes import make_recipe

WORK = Path(__file__).resolve().parent / ".work"
LOADING = {
    "num_workers": os.process_cpu_count(),
    "multiprocessing_context": "fork",
    "pin_memory": True,
}
EPOCHS = {"section-cnn": (16_576, 2_928), "resnet18": (1_024, 256)}
"""Patches to train and to validate on. Those of section-cnn are a fold of the first paper's."""

app = typer.Typer(add_completion=False)


@app.command()
def inference(slide: Path) -> None:
    """Ours finds the tissue and gives Grad-CAM too. The loop is handed the patches' places."""
    at_20x = write_mosaic(WORK / "60000.svs", slide, 60_000, 0.5)
    at_40x = write_mosaic(WORK / "110000.svs", slide, 110_000, 0.25)
    print("| Network | Slide | Patches | Plain loop | fp32 | fp16 |\n|---|---|---|---|---|---|")
    for architecture in ("resnet18", "section-cnn"):
        for path in (slide, at_20x, at_40x):
            compare_inference(architecture, path)


def compare_inference(architecture, path):
    model = ibd.new_model(architecture, ["finding"])
    scored = ibd.predict(path, [model]).patches.dropna(subset="p_finding")
    patches, network = SlidePatches(path, scored, model.config.feed), plain_network(architecture)
    plain = timed(lambda: plain_inference(network, patches))
    ours = [timed(lambda p=p: ibd.predict(path, [model], precision=p)) for p in ("fp32", "fp16")]
    print(f"| {architecture} | {path.name} | {len(scored)} | {cells(plain, *ours)} |", flush=True)


@app.command()
def training(epochs: int = 3) -> None:
    """Seconds an epoch, with validation, after the first. The pixels are noise."""
    print("| Recipe | Patches | Plain loop | Ours | First epoch |\n|---|---|---|---|---|")
    for name, (train, validation) in EPOCHS.items():
        recipe = make_recipe(name, {})
        shape = (train + validation, recipe.size, recipe.size, 3)
        pixels = np.random.default_rng(0).integers(256, size=shape, dtype="u1")
        plain, ours = (run(recipe, pixels, train, epochs) for run in (plain_epochs, our_epochs))
        first = f"{plain[0]:.1f} and {ours[0]:.1f}"
        print(f"| {name} | {train} | {cells(plain[1:], ours[1:])} | {first} |", flush=True)


def timed(run, times=3):
    seconds = []
    for _ in range(times + 1):
        start = perf_counter()
        run()
        seconds.append(perf_counter() - start)
    return seconds[1:]


def cells(plain, *ours):
    def cell(seconds):
        return f"{median(seconds):.2f} ({min(seconds):.2f}–{max(seconds):.2f})"

    return " | ".join(
        [cell(plain), *(f"{cell(s)}, {median(plain) / median(s):.1f}x" for s in ours)]
    )


class SlidePatches(Dataset):
    def __init__(self, path, table, feed):
        self.slide, self.places = OpenSlide(path), table[["x", "y", "size"]].to_numpy().tolist()
        self.size = feed.size
        steps = [transforms.Resize(feed.size), transforms.ToTensor()]
        self.transform = transforms.Compose([*steps, transforms.Normalize(feed.mean, feed.std)])

    def __len__(self):
        return len(self.places)

    def __getitem__(self, number):
        x, y, side = self.places[number]
        level = self.slide.get_best_level_for_downsample(1.1 * side / self.size)
        side = round(side / self.slide.level_downsamples[level])
        return self.transform(self.slide.read_region((x, y), level, (side, side)).convert("RGB"))


@torch.inference_mode()
def plain_inference(network, patches):
    torch.backends.cudnn.allow_tf32 = True
    network.cuda()
    batches = DataLoader(patches, 32, **LOADING)
    return torch.cat([network(b.cuda(non_blocking=True)).softmax(1) for b in batches]).cpu()


class Labelled(Dataset):
    def __init__(self, pixels, *steps):
        self.pixels, self.transform = pixels, transforms.Compose([*steps, transforms.ToTensor()])

    def __len__(self):
        return len(self.pixels)

    def __getitem__(self, number):
        return self.transform(Image.fromarray(self.pixels[number])), number % 2


def plain_epochs(recipe, pixels, train, epochs):
    torch.backends.cudnn.allow_tf32, torch.backends.cudnn.deterministic = True, False
    network, steps = plain_network(recipe.name).cuda(), []
    optimiser = torch.optim.Adam(network.parameters(), recipe.rate)
    if recipe.name == "resnet18":
        optimiser = torch.optim.SGD(network.parameters(), recipe.rate, recipe.momentum)
        jitter = transforms.ColorJitter(*[recipe.jitter] * 3, recipe.hue)
        steps = [jitter, transforms.RandomHorizontalFlip()]
    options = LOADING | {"persistent_workers": True}
    lessons = DataLoader(Labelled(pixels[:train], *steps), recipe.batch, shuffle=True, **options)
    checks, ends = DataLoader(Labelled(pixels[train:]), 32, **options), [perf_counter()]
    for _ in range(epochs):
        network.train()
        for inputs, values in lessons:
            logits = network(inputs.cuda(non_blocking=True))
            torch.nn.functional.cross_entropy(logits, values.cuda(non_blocking=True)).backward()
            optimiser.step()
            optimiser.zero_grad()
        with torch.no_grad():
            torch.cat([network.eval()(inputs.cuda()) for inputs, _ in checks]).cpu()
        ends.append(perf_counter())
    return np.diff(ends)


def our_epochs(recipe, pixels, train, epochs):
    """From the patch cache on disk, and with a checkpoint after each epoch."""
    table = pd.DataFrame({"train": np.arange(len(pixels)) % 2})
    with TemporaryDirectory() as scratch:
        path, done, ends = Path(scratch, "patches"), [0], []
        store(path, len(pixels), np.split(pixels, range(BLOCK, len(pixels), BLOCK)))
        inputs, checkpoint = Stack([path], [len(pixels)]), Path(scratch, "checkpoint")
        lesson = Lesson(inputs, table[:train], table[train:], epochs, (0,), checkpoint)

        def tick(count):
            if count and done[0] % len(pixels) == 0:
                ends.append(perf_counter())
            done[0] += count

        base = ibd.new_model(recipe.name, ["finding"])
        LEARNERS[recipe.name](recipe, base, lesson, choose_device("cuda"), tick).fit()
    return np.diff([*ends, perf_counter()])


if __name__ == "__main__":
    app()
