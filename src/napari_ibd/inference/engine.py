"""Running models over a slide's patches."""

import os
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil

import numpy as np
import torch

from napari_ibd.core.errors import ModelError
from napari_ibd.core.values import Array, Pixels
from napari_ibd.inference.scores import DISTANCE, TINT, Scores
from napari_ibd.models.config import repeated_findings
from napari_ibd.models.model import Model
from napari_ibd.models.network import Device, Outputs, Runner, joined
from napari_ibd.slides.slide import Slide
from napari_ibd.tissue.stain import tints

CPU_BATCH_PIXELS = 8 * 128**2
GPU_BATCH_PIXELS = 32 * 512**2
BLOCK_UM = 1024
"""All models finish a block of this side before the next, while its tiles are still decoded."""


@dataclass(frozen=True)
class _Batch:
    model: Model
    scores: Scores
    rows: Array
    corners: Array
    turn: tuple[float, ...]


class Engine:
    """Models made ready on a device, for any number of slides.

    Each core has a thread that reads a batch and then computes it, so one thread's reading
    overlaps another's computing. On a CPU that beats spreading each layer over the cores.
    """

    def __init__(self, models: Sequence[Model], device: Device) -> None:
        if twice := repeated_findings([model.config for model in models]):
            raise ModelError(f"Two models both predict {twice[0]!r}. Use one of them at a time.")
        self.device = device
        self.threads = os.process_cpu_count() or 1
        budget = CPU_BATCH_PIXELS if device.name == "cpu" else GPU_BATCH_PIXELS
        self.batch_size = {m: max(budget // m.config.feed.size**2, 1) for m in models}
        self._runners: dict[Model, list[Runner]] = {}

    def score(
        self,
        slide: Slide,
        work: dict[Model, Scores],
        cam: bool = True,
        focus: tuple[float, float] = (0, 0),
    ) -> Generator[int]:
        """Fill in the scores, nearest the level-0 `focus` first. Yields each batch's size.

        Its threads live until it ends or is closed.
        """
        batches = [batch for pair in work.items() for batch in self._batches(*pair, focus)]
        batches.sort(key=lambda batch: batch.turn)
        runners = {m: self._for_slide(m, slide, work[m]) for m in {b.model for b in batches}}
        with torch_threads(self.threads) as pool:
            done = pool.map(
                lambda batch: self._read_and_run(slide, batch, runners[batch.model], cam),
                batches,
                buffersize=2 * self.threads,
            )
            for batch, (sound, outputs, guarded) in zip(batches, done, strict=True):
                batch.scores.mark_damaged(batch.rows[~sound])
                batch.scores.fill(batch.rows[sound], guarded)
                for network, answers in enumerate(outputs):
                    batch.scores.put(batch.rows[sound], network, answers)
                yield len(batch.rows)

    def run(self, model: Model, pixels: Pixels, cam: bool = False) -> list[Outputs]:
        """Each network's answers for patches that are already cut."""
        return [self._in_parts(model, runner, pixels, cam) for runner in self._prepare(model)]

    def _prepare(self, model: Model) -> list[Runner]:
        if model not in self._runners:
            feed = model.config.feed
            self._runners[model] = [network.runner(feed, self.device) for network in model.networks]
        return self._runners[model]

    def _for_slide(self, model: Model, slide: Slide, scores: Scores) -> list[Runner]:
        if self.device.precision != "int8":
            return self._prepare(model)
        from napari_ibd.inference.int8 import in_int8

        return in_int8(model, self._prepare(model), slide, scores)

    def _batches(
        self, model: Model, scores: Scores, focus: tuple[float, float]
    ) -> Iterator[_Batch]:
        grid = scores.patches.grid
        corners = np.column_stack(grid.corners())[scores.numbers]
        side = grid.frame.downsample(BLOCK_UM)
        blocks = corners // side - np.floor_divide(focus, side)
        turns = np.column_stack([np.hypot(*blocks.T), blocks])
        order = scores.unscored[np.lexsort(turns[scores.unscored].T[::-1])]
        size = max(min(self.batch_size[model], ceil(len(order) / self.threads)), 1)
        for start in range(0, len(order), size):
            rows = order[start : start + size]
            yield _Batch(model, scores, rows, corners[rows], tuple(turns[rows[0]]))

    def _read_and_run(
        self, slide: Slide, batch: _Batch, runners: list[Runner], cam: bool
    ) -> tuple[Array, list[Outputs], dict[str, Array]]:
        feed, corners = batch.model.config.feed, batch.corners.tolist()
        pixels = np.stack([feed.read(slide, x, y) for x, y in corners])
        lost = [slide.is_damaged(x, y, feed.size, feed.size, feed.mpp) for x, y in corners]
        sound = ~np.array(lost)
        if not sound.any():
            return sound, [], {}
        pixels = pixels[sound]
        outputs = [self._in_parts(batch.model, runner, pixels, cam) for runner in runners]
        if not (summary := batch.model.summary):
            return sound, outputs, {}
        return sound, outputs, {DISTANCE: summary.distance(joined(outputs)), TINT: tints(pixels)}

    def _in_parts(self, model: Model, runner: Runner, pixels: Pixels, cam: bool) -> Outputs:
        """Run as many patches at a time as fit, halving that for good when memory runs out."""
        parts, start = [], 0
        while start < len(pixels):
            part = pixels[start : start + self.batch_size[model]]
            try:
                parts.append(vars(runner(part, cam)).values())
                start += len(part)
            except MemoryError as error:
                if len(part) == 1:
                    raise ModelError(
                        f"{model.config.name}: one patch does not fit in the memory of "
                        f"{self.device.label}. Close other programs, or choose another device."
                    ) from error
                self.batch_size[model] = len(part) // 2
        whole = [
            None if kind[0] is None else np.concatenate(kind) for kind in zip(*parts, strict=True)
        ]
        outputs = Outputs(*whole)  # type: ignore[arg-type]
        if not np.isfinite(outputs.logits).all():
            raise ModelError(
                f"{model.config.name}: a patch's score is infinite or no number. "
                "Run it in fp32 or, if it was, train it again."
            )
        return outputs


@contextmanager
def torch_threads(count: int, cores: int = 1) -> Iterator[ThreadPoolExecutor]:
    """A pool in which each thread runs torch on that many cores."""
    before = torch.get_num_threads()
    pool = ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(cores,))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)
