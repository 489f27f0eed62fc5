"""A cohort's patches, cut once, with the values that train and test on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, batched
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from napari_ibd.core.errors import CohortError
from napari_ibd.core.values import Pixels, Reporter, silent
from napari_ibd.models.config import Feed
from napari_ibd.slides.level import resize
from napari_ibd.study.cohort.cohort import Cohort, CohortSlide
from napari_ibd.study.cohort.values import EXCLUDED, values
from napari_ibd.study.store import read_tissue, write_tissue
from napari_ibd.tissue.find import find_tissue
from napari_ibd.tissue.grid import Patches, lay_patches
from napari_ibd.tissue.normalisation import normalize_stain
from napari_ibd.tissue.tissue import Tissue, TissueSettings
from napari_ibd.training.cache import BLOCK, Stack, cache_path, facts_of, store
from napari_ibd.training.streams import Tick, side_by_side

VALUES = ["train", "section_truth", "slide_truth"]


@dataclass(frozen=True, eq=False)
class Examples:
    feed: Feed
    pixels: Stack
    tables: dict[str, pd.DataFrame]
    """By finding, a `patch_table` of the patches with any value, indexed by row of `pixels`."""


@dataclass(frozen=True, eq=False)
class _Cut:
    """One slide's patches, or a block of ready-cut images."""

    path: Path
    count: int
    tables: dict[str, pd.DataFrame]


def cut_examples(cohort: Cohort, feed: Feed, progress: Reporter = silent) -> Examples:
    slides = [slide for slide in cohort.slides if slide.kind == "slide"]
    images = [slide for slide in cohort.slides if slide.kind == "patch"]
    tasks = [partial(_cut_slide, slide, cohort.findings, feed) for slide in slides]
    tasks += [
        partial(_cut_images, b, cohort.findings, feed) for b in batched(images, BLOCK, strict=False)
    ]
    cuts = side_by_side(tasks, "Cutting patches", len(cohort.slides), progress)
    if not (cuts := [cut for cut in cuts if cut.count]):
        raise CohortError(f"{cohort.source}: no slide has a usable patch. Check their µm/px.")
    counts = [cut.count for cut in cuts]
    tables = {finding: _joined(cuts, finding) for finding in cohort.findings}
    return Examples(feed, Stack([cut.path for cut in cuts], counts), tables)


def feed_for(cohort: Cohort, feed: Feed) -> Feed:
    """Ready-cut images set the scale, and never show what lies beyond a slide's edge."""
    scales = [_width(s.path) * s.mpp / feed.size for s in cohort.slides if s.kind == "patch"]
    if not scales:
        return feed
    return feed.model_copy(update={"mpp": float(np.median(scales)), "padding": "glass"})


def read_images(images: Sequence[CohortSlide], feed: Feed) -> Pixels:
    """Each image's stain is estimated from that image alone."""
    sized = [resize(image.image(), feed.size, feed.size) for image in images]
    return np.stack([normalize_stain(each, feed.stain) for each in sized] if feed.stain else sized)


def patch_table(
    slide: CohortSlide, finding: str, tissue: Tissue | None = None, patches: Patches | None = None
) -> pd.DataFrame:
    """Where each cell of the grid, or the one ready-cut image, lies, and its `values`."""
    place = patches.table if patches else {"section": 1, "x": 0, "y": 0}
    names = {"finding": finding, "patient": slide.patient, "slide": slide.name, "site": slide.site}
    names["hospital"] = slide.hospital
    table = values(slide, finding, tissue, patches)
    columns = names | {name: place[name] for name in ("section", "x", "y")} | dict(table)
    return pd.DataFrame(columns)


def _joined(cuts: list[_Cut], finding: str) -> pd.DataFrame:
    starts = accumulate((cut.count for cut in cuts), initial=0)
    tables = [cut.tables[finding] for cut in cuts]
    shifted = [t.set_axis(t.index + start) for t, start in zip(tables, starts, strict=False)]
    table = pd.concat(shifted)
    return table[table[VALUES].notna().any(axis=1) | (table["source"] == EXCLUDED)]


def _cut_slide(slide: CohortSlide, findings: list[str], feed: Feed, tick: Tick) -> _Cut:
    tissue = slide.edits.tissue(found := _tissue(slide))
    patches = slide.edits.patches(lay_patches(found, feed), tissue)
    corners = patches.table[["x", "y"]].to_numpy()[patches.kept].tolist()
    cutting = feed.model_dump(exclude={"mean", "std"})
    path = cache_path("patches", slide.fingerprint, slide.mpp, cutting, corners)
    if corners and not path.exists():
        lost: list[int] = []
        store(path, len(corners), _blocks(slide, feed, corners, lost, tick), damaged=lost)
    damaged = facts_of(path)["damaged"] if corners else []
    tables = {
        f: patch_table(slide, f, tissue, patches).loc[patches.kept].reset_index(drop=True)
        for f in findings
    }
    tick(1)
    return _Cut(path, len(corners), {f: table.drop(damaged) for f, table in tables.items()})


def _blocks(
    source: CohortSlide, feed: Feed, corners: list[list[int]], lost: list[int], tick: Tick
) -> Iterator[Pixels]:
    slide = source.open()
    for start in range(0, len(corners), BLOCK):
        tick(0)
        yield np.stack([feed.read(slide, x, y) for x, y in corners[start : start + BLOCK]])
    size = (feed.size, feed.size, feed.mpp)
    lost += [row for row, (x, y) in enumerate(corners) if slide.is_damaged(x, y, *size)]


def _cut_images(images: Sequence[CohortSlide], findings: list[str], feed: Feed, tick: Tick) -> _Cut:
    path = cache_path("patches", [image.fingerprint for image in images], feed.size, feed.stain)
    if not path.exists():
        store(path, len(images), [read_images(images, feed)])
    tables = {
        f: pd.concat([patch_table(image, f) for image in images], ignore_index=True)
        for f in findings
    }
    tick(len(images))
    return _Cut(path, len(images), tables)


def _tissue(slide: CohortSlide) -> Tissue:
    path = cache_path("tissue", slide.fingerprint, slide.mpp, TissueSettings().model_dump())
    if not path.exists():
        write_tissue(path, find_tissue(slide.open()))
    return read_tissue(path)


def _width(path: Path) -> int:
    with Image.open(path) as image:
        return image.width
