"""One slide's patches, with what ratings say of them."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np
import shapely

from napari_ibd.core.values import Array
from napari_ibd.inference.scores import Scores
from napari_ibd.study.cohort.cohort import CohortSlide
from napari_ibd.study.cohort.labels import ABNORMAL, KINDS_OF_ABNORMAL
from napari_ibd.study.cohort.regions import YES, Regions
from napari_ibd.study.cohort.values import values
from napari_ibd.study.ratings import ARTIFACT, Rating
from napari_ibd.study.register import Entry
from napari_ibd.tissue.grid import Patches
from napari_ibd.tissue.tissue import Tissue
from napari_ibd.training.teaching.fit import Rows, moments
from napari_ibd.training.teaching.lessons import Lesson
from napari_ibd.training.teaching.pupil import Pupil

ROUNDING = 1.5
"""Neighbours can overlap by a level-0 pixel, as each corner is rounded on its own."""


def bearing_on(finding: str, ratings: Iterable[Rating]) -> tuple[list[Rating], list[Rating]]:
    """The patch ratings that can teach the finding, and the ratings of artifacts."""
    name, ratings = finding.casefold(), list(ratings)
    names = {name, ABNORMAL} if name in KINDS_OF_ABNORMAL else {name}
    teaching = [r for r in ratings if r.scope == "patch" and r.finding.casefold() in names]
    return teaching, [r for r in ratings if r.finding.casefold() == ARTIFACT != name]


class RatedSlide:
    """Arrays have a row for each of `scores.numbers`."""

    def __init__(self, entry: Entry, tissue: Tissue, scores: Scores, pupil: Pupil) -> None:
        self.entry, self.tissue, self.scores = entry, tissue, scores
        self.finding = pupil.finding.name.casefold()
        features, offsets = pupil.inputs(scores.arrays[f"embedding-{pupil.number}"])
        self.rows = Rows(features, offsets, np.full(len(features), np.nan, np.float32))
        self.unrated = np.ones(len(features), bool)
        self._moments = moments(features)
        places = scores.patches.table[["x", "y", "section", "fragment"]].to_numpy()
        self.places, self._boxes = places[scores.numbers], scores.patches.boxes(scores.numbers)
        self._tree = shapely.STRtree(shapely.buffer(self._boxes, -ROUNDING))
        self._shapes: dict[Rating, shapely.Geometry] = {}

    def read(self, ratings: Sequence[Rating]) -> Lesson:
        """Only patches under a rating that came or went are judged again, to keep a click quick."""
        before = self._shapes
        shapes = {r: before.get(r) or self._reach(r) for r in ratings}
        moved = [(shapes.get(r) or before[r]) for r in before.keys() ^ shapes.keys()]
        if len(rows := np.unique(self._tree.query(np.array(moved, object))[1])):
            near = np.zeros(len(shapes), bool)
            near[shapely.STRtree(list(shapes.values())).query(self._boxes[rows])[1]] = True
            self._judge(rows, list(compress(shapes, near)))
        self._shapes = shapes
        said = ~np.isnan(self.rows.values)
        return Lesson(self.entry, self.rows[said], self.places[said], self._moments)

    def _reach(self, rating: Rating) -> shapely.Geometry:
        """A section's rating holds for today's section, which may have grown beyond it."""
        return rating.geometry if rating.scope == "patch" else self.entry.box

    def _judge(self, rows: Array, ratings: list[Rating]) -> None:
        teaching, artifacts = bearing_on(self.finding, ratings)
        said = self._said(rows, self.finding, teaching)
        spoiled = self._said(rows, ARTIFACT, artifacts) == YES
        self.rows.values[rows] = np.where(spoiled, np.nan, said)
        self.unrated[rows] = np.isnan(said) & ~spoiled
        # A patch that raters differ on or are unsure of teaches nothing, but was asked about.
        rows = rows[self.unrated[rows]]
        asked = [(r.geometry, YES) for r in teaching if r.finding.casefold() == self.finding]
        if asked and len(rows):
            self.unrated[rows] = np.isnan(Regions(self._boxes[rows], self.tissue).verdicts(asked))

    def _said(self, rows: Array, finding: str, ratings: list[Rating]) -> Array:
        if not ratings:
            return np.full(len(rows), np.nan)
        entry, patches, mpp = self.entry, self.scores.patches, self.tissue.frame.mpp
        slide = CohortSlide(entry.name, entry.path, entry.fingerprint, mpp, ratings=tuple(ratings))
        some = Patches(patches.grid, patches.table.iloc[self.scores.numbers[rows]])
        return np.asarray(values(slide, finding, self.tissue, some)["train"])
