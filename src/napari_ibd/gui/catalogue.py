"""The open study's slides with their calls, kept in step with the study on disk."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from qtpy.QtCore import QObject, Signal

from napari_ibd.core.errors import IbdError
from napari_ibd.gui.jobs import Job, Jobs
from napari_ibd.review.sheet import Sheet
from napari_ibd.review.worklist import Item, Summary
from napari_ibd.study import ratings
from napari_ibd.study.strokes import STROKE
from napari_ibd.study.study import DETAIL, RULE, SECTIONS, Study


@dataclass(frozen=True)
class News:
    """The slides whose results, and whose ratings, have changed."""

    results: set[str]
    ratings: set[str]


class Catalogue(QObject):
    changed = Signal()
    item_changed = Signal(str)

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.jobs = jobs
        self.reset()

    def reset(self) -> None:
        self.items: dict[str, Item] = {}
        self._edit = 0
        self._analysed: dict[str, int] = {}
        self._stale: dict[str, None] = {}

    def news(self, study: Study) -> News:
        """What has happened since the last call, in this window or in any other program."""
        edit, analysed = study.journal.latest(), study.results.analysed()
        touched = study.journal.touched(self._edit, edit) if self.items else set()
        results = {key for key, mark in analysed.items() if mark != self._analysed.get(key)}
        results |= {slide for kind, slide in touched if kind in (DETAIL, SECTIONS, STROKE)}
        if any(kind == RULE for kind, _ in touched):
            results |= analysed.keys()
        rated = {slide for kind, slide in touched if kind == ratings.KIND}
        if not rated or results:
            results |= self._list(study, {slide for kind, slide in touched if kind == DETAIL})
        self._edit, self._analysed = edit, analysed
        return News(results, rated)

    def put(self, slide: str, sheet: Sheet | None) -> None:
        self._put(slide, Summary.of(sheet) if sheet else None)

    def summarise(self, study: Study, slides: Iterable[str]) -> None:
        """In the background, as a thousand results take a while to read."""
        self._stale |= dict.fromkeys(key for key in slides if key in self._analysed)
        waiting = list(self._stale)

        def work(job: Job) -> None:
            for key in waiting:
                job.check()
                summary = None
                with suppress(IbdError):
                    if result := study.result(key, tables_only=True):
                        summary = Summary.of(Sheet(result, study.ratings_of(key)))
                job.post(self._put, key, summary)

        if waiting:
            self.jobs.start("Reading calls", work, quiet=True)

    def _put(self, slide: str, summary: Summary | None) -> None:
        self._stale.pop(slide, None)
        if slide in self.items:
            self.items[slide].summary = summary
            self.item_changed.emit(slide)

    def _list(self, study: Study, described: set[str]) -> set[str]:
        """Read the slides again. Returns those that are new, or have another place or µm/px."""
        before, entries = self.items, {entry.fingerprint: entry for entry in study.slides()}
        new = {key for key in entries if key not in before or before[key].entry != entries[key]}
        if new or described:
            self.items = {key: Item(entry) for key, entry in entries.items()}
            for change in study.journal.in_force(DETAIL):
                if change.slide in self.items:
                    self.items[change.slide].details[change.key] = change.value
            for key in before.keys() & entries.keys():
                self.items[key].summary = before[key].summary
            self.changed.emit()
        return new
