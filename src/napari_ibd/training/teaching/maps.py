"""Grad-CAM under weights that keep changing, from feature maps that do not."""

from collections.abc import Generator
from contextlib import closing
from functools import partial
from itertools import batched
from typing import Any

import numpy as np
import torch
from cachetools import LRUCache
from torch import Tensor

from napari_ibd.core.values import Array, Progress, Reporter
from napari_ibd.inference.engine import CPU_BATCH_PIXELS, torch_threads
from napari_ibd.inference.scores import Scores
from napari_ibd.models.split import as_input, turn_on
from napari_ibd.slides.slide import Slide
from napari_ibd.training.streams import cores
from napari_ibd.training.teaching.pupil import Pupil

CACHE_BYTES = 256 * 2**20
CACHED_BATCH = 32


type Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in level-0 pixels."""


class Maps:
    def __init__(self, pupil: Pupil) -> None:
        self.pupil, self.device, self.feed = pupil, pupil.device.name, pupil.model.config.feed
        self._runner = pupil.runner
        self._cache = LRUCache[Any, Tensor](CACHE_BYTES, lambda features: features.nbytes)
        self._turn = turn_on(self.device)

    def fill(
        self, slide: Slide, scores: Scores, box: Box, weights: Array, progress: Reporter
    ) -> None:
        grid, cam = scores.patches.grid, scores.arrays["cam-0"]
        corners = np.column_stack(grid.corners())[scores.numbers]
        low, high = np.reshape(box, (2, 2))
        meets = ((corners < high) & (corners + grid.size > low)).all(1)
        rows = np.flatnonzero(meets & np.isnan(cam[:, 0, 0, 0]))
        rows = rows[np.hypot(*(corners[rows] + (grid.size - low - high) / 2).T).argsort()]
        self.pupil.load(self._runner.network, weights)
        done = 0
        with closing(self._maps(slide, corners[rows])) as batches:
            for batch, maps in batches:
                cam[rows[batch]] = maps
                done += len(batch)
                progress(Progress("Grad-CAM", done, len(rows)))

    def _maps(self, slide: Slide, corners: Array) -> Generator[tuple[Array, Array]]:
        """Places in `corners` and their maps, batch by batch. What is cached comes first."""
        keys = [(slide.fingerprint, slide.mpp, x, y) for x, y in corners.tolist()]
        cached = np.array([key in self._cache for key in keys], bool)
        for rows in batched(np.flatnonzero(cached), CACHED_BATCH, strict=False):
            yield np.array(rows), self._cam([self._cache[keys[row]] for row in rows])
        size, threads = max(CPU_BATCH_PIXELS // self.feed.size**2, 1), cores()
        batches = list(map(np.array, batched(np.flatnonzero(~cached), size, strict=False)))
        with torch_threads(threads) as pool:
            work = (corners[batch] for batch in batches)
            done = pool.map(partial(self._features, slide), work, buffersize=threads)
            for batch, features in zip(batches, done, strict=True):
                self._cache.update(zip([keys[row] for row in batch], features, strict=True))
                yield batch, self._cam(features)

    def _features(self, slide: Slide, corners: Array) -> list[Tensor]:
        pixels = torch.from_numpy(np.stack([self.feed.read(slide, *at) for at in corners.tolist()]))
        with self._turn:
            features = self._runner.network.trunk(as_input(pixels.to(self.device), self.feed)).cpu()
        return [each.clone() for each in features]

    def _cam(self, cached: list[Tensor]) -> Array:
        with self._turn:
            network, features = self._runner.network, torch.stack(cached).to(self.device)
            logits = network.head(network.pool(features.requires_grad_()))[:, [self.pupil.column]]
            return np.asarray(self._runner.grad_cam(features, logits).numpy(force=True))
