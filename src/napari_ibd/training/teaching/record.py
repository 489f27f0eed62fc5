"""What a taught model carries besides its weights: its history, Grad-CAM scale and guard."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from math import ceil
from typing import cast

import numpy as np
import pandas as pd

from napari_ibd.core.values import Array, Progress, Reporter
from napari_ibd.inference.engine import Engine
from napari_ibd.models.config import Feed, Finding, Training
from napari_ibd.models.model import Model
from napari_ibd.models.network import Device
from napari_ibd.study.register import Entry
from napari_ibd.training import guard
from napari_ibd.training.cache import Stack
from napari_ibd.training.cam_scale import SAMPLE, cam_scale
from napari_ibd.training.examples import Examples
from napari_ibd.training.teaching.lessons import Lesson
from napari_ibd.training.teaching.rated import RatedSlide

RECIPE = "teach"

type Details = Mapping[str, Mapping[str, str]]
"""By fingerprint."""


def limits(lessons: Sequence[Lesson], details: Details, base: Model | None) -> Training | None:
    """Just what decides where calls are made. A few ratings lift none of a base's limits."""
    synthetic = any(lesson.entry.synthetic for lesson in lessons)
    sites = _named(lessons, details, "site")
    if base is None:
        return Training(recipe=RECIPE, synthetic=synthetic, sites=tuple(sorted(sites)))
    if (before := base.config.training) is None:
        return None
    widened = tuple(sorted(sites.union(before.sites))) if before.sites else ()
    return before.model_copy(update={"synthetic": synthetic or before.synthetic, "sites": widened})


def history(
    lessons: Sequence[Lesson], details: Details, base: Model | None, finding: str
) -> Training | None:
    if (training := limits(lessons, details, base)) is None:
        return None
    patients = _named(lessons, details, "patient")
    slides = [lesson.entry.fingerprint for lesson in lessons]
    counts = {
        "patients": len(patients),
        "slides": len(slides),
        "sections": sum(len(np.unique(lesson.places[:, 2])) for lesson in lessons),
        "patches": sum(len(lesson.rows) for lesson in lessons),
    }
    if base is None:
        return training.model_copy(update={"counts": counts}).having_seen(patients, slides)
    corrected = training.settings.get("corrected", {}) | {finding: counts}
    # The figures were those of the model before it was corrected.
    metrics = {name: figures for name, figures in training.metrics.items() if name != finding}
    changes = {"settings": training.settings | {"corrected": corrected}, "metrics": metrics}
    return training.model_copy(update=changes).having_seen(patients, slides)


def _named(lessons: Sequence[Lesson], details: Details, key: str) -> set[str]:
    return {details[lesson.entry.fingerprint].get(key, "") for lesson in lessons} - {""}


def measure_cam_scale(
    model: Model, finding: Finding, lessons: Sequence[Lesson], device: Device, progress: Reporter
) -> float | None:
    """As `train` does, on the rated patches."""
    table = pd.DataFrame({"train": np.concatenate([lesson.rows.values for lesson in lessons])})
    pixels = cast(Stack, _RatedPixels(lessons, model.config.feed))
    done, total = 0, int(table["train"].value_counts().clip(upper=SAMPLE).sum())

    def tick(count: int) -> None:
        nonlocal done
        done += count
        progress(Progress("Scaling Grad-CAM", done, total))

    examples = Examples(model.config.feed, pixels, {finding.name: table})
    return cam_scale(Engine([model], device), model, examples, finding, tick)


def add_guard(
    model: Model, slides: Iterable[RatedSlide], lessons: Sequence[Lesson], details: Details
) -> Model:
    """Of the rated slides' tissue at large: a few rated patches would make all else unfamiliar."""
    rng, each = np.random.default_rng(0), ceil(2 * guard.SAMPLE / len(lessons))
    embeddings, tables = [], []
    for slide in slides:
        name, values = slide.entry.fingerprint, slide.rows.values
        rows = rng.permutation(len(values))
        rows = np.union1d(rows[:each], rows[values[rows] == 1][:each])
        embeddings.append(slide.scores.arrays["embedding-0"][rows])
        patient = details[name].get("patient") or name
        columns = {"fragment": slide.places[rows, 3], "train": values[rows]}
        tables.append(pd.DataFrame({"patient": patient, "slide": name} | columns))
    summary = guard.summarise(np.concatenate(embeddings), pd.concat(tables, ignore_index=True))
    pixels = _RatedPixels(lessons, model.config.feed)
    rows = np.sort(rng.permutation(len(pixels.places))[: guard.TINT_SAMPLE])
    return guard.guarded(model, summary, pixels[rows])


class _RatedPixels:
    """The rated patches by row, read from their slides when asked for."""

    def __init__(self, lessons: Sequence[Lesson], feed: Feed) -> None:
        self.feed, self.open = feed, lru_cache(8)(Entry.open)
        self.places = [(each.entry, x, y) for each in lessons for x, y, *_ in each.places.tolist()]

    def __getitem__(self, rows: Iterable[int]) -> Array:
        places = (self.places[row] for row in rows)
        return np.stack([self.feed.read(self.open(entry), x, y) for entry, x, y in places])
