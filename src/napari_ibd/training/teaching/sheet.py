"""One slide's patches, with what patch ratings say of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from napari_ibd.core.values import Array
from napari_ibd.inference.scores import Scores
from napari_ibd.study.cohort.cohort import CohortSlide
from napari_ibd.study.cohort.regions import YES, Regions
from napari_ibd.study.cohort.values import values
from napari_ibd.study.ratings import Rating
from napari_ibd.study.register import Entry
from napari_ibd.tissue.grid import Patches
from napari_ibd.tissue.tissue import Tissue
from napari_ibd.training.teaching.fit import Rows, moments
from napari_ibd.training.teaching.pupil import Pupil

ARTIFACT = "artifact"
ROUNDING = 1.5
"""Neighbours can overlap by a level-0 pixel, as each corner is rounded on its own."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """The little of a slide that stays in memory: its rated patches."""

    entry: Entry
    numbers: Array
    fragments: Array
    rows: Rows
    moments: Array


class Sheet:
    """Arrays have a row for each of `scores.numbers`."""

    def __init__(self, entry: Entry, tissue: Tissue, scores: Scores, pupil: Pupil) -> None:
        self.entry, self.tissue, self.scores = entry, tissue, scores
        self.finding = pupil.finding.name
        embeddings = pupil.own(scores, "embedding")
        assert embeddings is not None
        self.rows = Rows(*pupil.inputs(embeddings), np.full(len(embeddings), np.nan, np.float32))
        self.unrated = np.ones(len(embeddings), bool)
        self._moments = moments(self.rows.features)
        self._boxes = scores.patches.boxes(scores.numbers)
        self._tree = shapely.STRtree(shapely.buffer(self._boxes, -ROUNDING))
        self._known: dict[Rating, shapely.Geometry] = {}

    def read(self, ratings: Sequence[Rating]) -> Lesson:
        """Only patches under a rating that came or went are judged again, to keep a click quick."""
        before = self._known
        self._known = {r: before[r] if r in before else r.geometry for r in ratings}
        shapes = before | self._known
        moved = [shapes[rating] for rating in before.keys() ^ self._known.keys()]
        if len(rows := np.unique(self._tree.query(np.array(moved, object))[1])):
            near = shapely.STRtree(list(self._known.values())).query(self._boxes[rows])[1]
            self._judge(rows, np.array(list(self._known), object)[np.unique(near)].tolist())
        said = np.flatnonzero(~np.isnan(self.rows.values))
        numbers = self.scores.numbers[said]
        fragments = self.scores.patches.table["fragment"].to_numpy()[numbers]
        return Lesson(self.entry, numbers, fragments, self.rows[said], self._moments)

    def _judge(self, rows: Array, ratings: list[Rating]) -> None:
        entry, patches = self.entry, self.scores.patches
        slide = CohortSlide(entry.name, entry.path, entry.fingerprint, 0, ratings=tuple(ratings))
        some = Patches(patches.grid, patches.table.iloc[self.scores.numbers[rows]])
        said, spoiled = (
            values(slide, name, self.tissue, some)["train"].to_numpy()
            for name in (self.finding, ARTIFACT)
        )
        spoiled = (spoiled == YES) & (self.finding.casefold() != ARTIFACT)
        self.rows.values[rows] = np.where(spoiled, np.nan, said)
        self.unrated[rows] = np.isnan(said) & ~spoiled
        # A patch that raters differ on or are unsure of teaches nothing, but was asked about.
        rows = rows[self.unrated[rows]]
        own = [
            (r.geometry, YES) for r in ratings if r.finding.casefold() == self.finding.casefold()
        ]
        if own and len(rows):
            self.unrated[rows] = np.isnan(Regions(self._boxes[rows], self.tissue).verdicts(own))
