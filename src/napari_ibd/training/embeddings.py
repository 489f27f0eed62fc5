"""A frozen encoder's embeddings of patches, computed once."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from napari_ibd.core.values import Array, Reporter, silent
from napari_ibd.inference.engine import Engine
from napari_ibd.models.model import Model
from napari_ibd.models.network import Device
from napari_ibd.training.augmentation import changed
from napari_ibd.training.cache import BLOCK, Stack, cache_path, read, store
from napari_ibd.training.streams import Tick, side_by_side


def embed(
    pixels: Stack,
    encoder: Model,
    device: Device,
    progress: Reporter = silent,
    variations: Sequence[str] = (),
) -> Stack:
    """A row for each of `pixels`. Their `variations` are drawn alike on every run."""
    engine, name = Engine([encoder], device), encoder.fingerprint()
    paths = [cache_path("embeddings", name, path.name, *variations) for path in pixels.paths]

    def blocks(source: Path, count: int, tick: Tick) -> Iterator[Array]:
        rng = np.random.default_rng(list(source.name.encode()))
        for start in range(0, count, BLOCK):
            block = changed(read(source, slice(start, start + BLOCK)), variations, rng)
            yield engine.run(encoder, block)[0].embedding
            tick(len(block))

    def compute(path: Path, source: Path, count: int, tick: Tick) -> None:
        store(path, count, blocks(source, count, tick))

    parts = zip(paths, pixels.paths, pixels.counts, strict=True)
    if missing := [part for part in dict.fromkeys(parts) if not part[0].exists()]:
        total = sum(count for *_, count in missing)
        tasks = [partial(compute, *part) for part in missing]
        side_by_side(tasks, "Embedding patches", total, progress)
    return Stack(paths, pixels.counts, together=BLOCK)
