"""Patches' pictures, read in the background as they come into view."""

from collections import deque
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from qtpy.QtCore import QObject, Signal
from qtpy.QtGui import QPixmap

from napari_ibd.core.errors import IbdError
from napari_ibd.core.values import Pixels
from napari_ibd.gui.controls import pixmap
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.jobs import Job
from napari_ibd.inference.result import Result
from napari_ibd.reports.overlay import Kind, Overlay
from napari_ibd.review.cards import READY_CUT
from napari_ibd.slides.level import resize
from napari_ibd.slides.slide import Slide
from napari_ibd.study.cohort.images import read_image
from napari_ibd.study.study import LISTING, Study

SIDE = 160
JOB = "Reading thumbnails"
WAITING = 64
"""Requests beyond these have scrolled out of view, and are dropped."""


class Thumb(NamedTuple):
    slide: str
    number: int
    x: int
    y: int
    size: int
    cam_of: str
    """The finding whose Grad-CAM to lay over it, or ""."""


class Thumbnails(QObject):
    arrived = Signal()

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self._pictures = LRUCache[Thumb, QPixmap](1000)
        self._wanted: deque[Thumb] = deque(maxlen=WAITING)
        self._slide = lru_cache(8)(_open)
        self._result = lru_cache(4)(Study.result)
        desk.result_changed.connect(self._forget_heat)
        desk.study_changed.connect(self._pictures.clear)

    def get(self, thumb: Thumb) -> QPixmap | None:
        if thumb not in self._pictures and thumb not in self._wanted:
            self._wanted.append(thumb)
            self._start()
        return self._pictures.get(thumb)

    def _start(self) -> None:
        if self._wanted and (study := self.desk.study) and not self.desk.jobs.busy(JOB):
            self.desk.jobs.start(
                JOB, lambda job: self._work(job, study), finally_=self._start, quiet=True
            )

    def _work(self, job: Job, study: Study) -> None:
        while self._wanted:
            job.check()
            thumb, pixels = self._wanted.pop(), np.zeros((1, 1, 3), np.uint8)
            with suppress(IbdError):
                pixels = self._read(study, thumb)
            job.post(self._keep, thumb, pixels)

    def _read(self, study: Study, thumb: Thumb) -> Pixels:
        if thumb.number == READY_CUT:
            places = [
                study.folder / p for p in study.journal.values(LISTING, thumb.slide)["places"]
            ]
            return resize(read_image(next(filter(Path.is_file, places), places[0])), SIDE, SIDE)
        slide, result = self.desk.slide, self.desk.result
        if not slide or slide.fingerprint != thumb.slide:
            slide = self._slide(study, thumb.slide)
            result = self._result(study, thumb.slide) if thumb.cam_of else None
        pixels = slide.read(thumb.x, thumb.y, SIDE, SIDE, thumb.size * slide.frame.mpp / SIDE)
        if not _has_cam(result, thumb.cam_of):
            return pixels
        assert result is not None
        return Overlay(Kind.CAM_FOR, thumb.cam_of).paint(result, pixels, *thumb[2:5])

    def _keep(self, thumb: Thumb, pixels: Pixels) -> None:
        self._pictures[thumb] = pixmap(pixels)
        self.arrived.emit()

    def _forget_heat(self) -> None:
        self._result.cache_clear()
        for thumb in [thumb for thumb in self._pictures if thumb.cam_of]:
            del self._pictures[thumb]


def _open(study: Study, slide: str) -> Slide:
    return study.register.get(slide).open()


def _has_cam(result: Result | None, finding: str) -> bool:
    return bool(result and finding in result.findings and result.has_cam(finding))
