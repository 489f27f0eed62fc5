"""The rated patches of a whole study, and a fit that keeps up with them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_ibd.core.values import Array
from napari_ibd.study.register import Entry
from napari_ibd.training.teaching.fit import Belief, Rows

QUICK = 1000
"""So many ratings can be fitted within a click."""
STALE = 0.01
"""The share of settled ratings that may be taken back before all are fitted anew."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """The little of a slide that stays in memory: its patches that are rated yes or no."""

    entry: Entry
    rows: Rows
    places: Array
    """For each row: x, y, section and fragment."""
    moments: Array

    @cached_property
    def yes(self) -> int:
        return int(self.rows.values.sum())

    def keys(self) -> list[tuple[float, ...]]:
        return list(map(tuple, np.column_stack([self.places[:, :2], self.rows.values]).tolist()))


class Lessons:
    """With many ratings, the fit to all is settled once, and a click fits only what came since."""

    def __init__(self, *, correcting: bool) -> None:
        self.correcting = correcting
        self.by_slide: dict[str, Lesson] = {}
        self._settled: tuple[Belief, dict[str, Lesson]] | None = None

    def __bool__(self) -> bool:
        return bool(self.by_slide)

    def put(self, slide: str, lesson: Lesson | None) -> None:
        if lesson and len(lesson.rows):
            self.by_slide[slide] = lesson
        else:
            self.by_slide.pop(slide, None)

    def all(self) -> list[Lesson]:
        """In an order that does not depend on which slide was rated first."""
        return [self.by_slide[slide] for slide in sorted(self.by_slide)]

    def counts(self) -> tuple[int, int]:
        yes = sum(lesson.yes for lesson in self.by_slide.values())
        return yes, sum(len(lesson.rows) for lesson in self.by_slide.values()) - yes

    def rows(self) -> Rows:
        return Rows.joined([lesson.rows for lesson in self.all()])

    def prior(self) -> Belief:
        moments = np.sum([lesson.moments for lesson in self.all()], axis=0)
        return Belief.prior(moments, correcting=self.correcting)

    def fit(self, *, exact: bool = False) -> Array:
        count = sum(self.counts())
        if exact or count <= QUICK:
            self._settled = self._settled if count > QUICK else None
            return self.prior().fit(self.rows())
        if self._settled:
            belief, before = self._settled
            new, gone = self._since(before)
            if len(new) <= QUICK and gone <= STALE * count:
                return belief.fit(new)
        self._settled = self.prior().after(self.rows()), dict(self.by_slide)
        return self._settled[0].weights

    def _since(self, before: dict[str, Lesson]) -> tuple[Rows, int]:
        """The ratings that are new, and how many of the earlier ones no longer hold."""
        parts = [next(iter(before.values())).rows[np.arange(0)]]
        gone = sum(len(before[slide].rows) for slide in before.keys() - self.by_slide.keys())
        for slide, lesson in self.by_slide.items():
            if lesson is not before.get(slide):
                old = set(before[slide].keys() if slide in before else ())
                keys = lesson.keys()
                parts.append(lesson.rows[np.array([key not in old for key in keys])])
                gone += len(old.difference(keys))
        return Rows.joined(parts), gone
