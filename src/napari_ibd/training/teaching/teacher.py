"""Teaching one finding from the patches rated in a study."""

from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from cachetools import LRUCache

from napari_ibd.core.errors import IbdError
from napari_ibd.core.values import Progress, Reporter, silent
from napari_ibd.inference.scores import Scores
from napari_ibd.models.config import Training
from napari_ibd.models.devices import choose_device
from napari_ibd.models.model import Model
from napari_ibd.slides.slide import Slide
from napari_ibd.study.study import Study
from napari_ibd.training.teaching import quality
from napari_ibd.training.teaching.fit import Belief, Rows, most_useful
from napari_ibd.training.teaching.maps import Maps
from napari_ibd.training.teaching.pupil import Pupil
from napari_ibd.training.teaching.sheet import Lesson, Sheet
from napari_ibd.training.teaching.shelf import Shelf


class Teacher:
    def __init__(
        self, study: Study, finding: str, base: Model | None = None, device: str | None = None
    ) -> None:
        self.study, self.finding, self.base = study, finding, base
        self._device = choose_device(device)
        self._pupil = Pupil(finding, base)
        self._shelf = Shelf(study, self._pupil, self._device)
        self._sheets = LRUCache[str, Sheet](4)
        self._lessons: dict[str, Lesson] = {}
        self._belief = None
        self._loaded = False
        self.counts = (0, 0)

    @property
    def ready(self) -> bool:
        return all(self.counts)

    def embed(self, slide, progress=silent, focus=(0, 0)):
        entry = self.study.register.add(slide)
        self._sheets[entry.fingerprint] = Sheet(
            entry, *self._shelf.take(entry, lambda: slide, progress, focus), self._pupil
        )

    def _sheet(self, slide):
        if slide.fingerprint not in self._sheets:
            self.embed(slide)
        return self._sheets[slide.fingerprint]

    def _ratings(self, key):
        return [r for r in self.study.ratings_of(key) if r.scope == "patch"]

    def refit(self, changed=None, progress=silent):
        entries = (
            [self.study.register.get(changed)] if changed and self._loaded else self.study.slides()
        )
        for entry in entries:
            self._lessons.pop(entry.fingerprint, None)
            if ratings := self._ratings(entry.fingerprint):
                sheet = self._sheets.get(entry.fingerprint) or Sheet(
                    entry, *self._shelf.take(entry, entry.open, progress), self._pupil
                )
                self._lessons[entry.fingerprint] = sheet.read(ratings)
        self._loaded = True
        lessons = list(self._lessons.values())
        self.counts, self._belief = (0, 0), None
        if lessons:
            rows = Rows.joined([x.rows for x in lessons])
            self.counts = int(rows.values.sum()), int((rows.values == 0).sum())
            self._prior = Belief.prior(sum(x.moments for x in lessons))
            self._belief = self._prior.after(rows)

    def _fit(self):
        if not self.ready:
            raise IbdError(
                f"{self.study.folder}: teaching {self.finding} needs a patch rated yes and one rated no."
            )
        return self._belief

    @cached_property
    def _maps(self):
        return Maps(self._pupil, self._device)

    def scores(self, slide):
        sheet, pupil = self._sheet(slide), self._pupil
        calibration = pupil.finding.calibration
        logits = (self._fit().logits(sheet.rows) - calibration.shift) / calibration.scale
        arrays = {
            f"{k}-0": v
            for k in ("embedding", "attention")
            if (v := pupil.own(sheet.scores, k)) is not None
        }
        arrays |= {
            "logits-0": logits[:, None],
            "cam-0": np.full((len(logits), 1, *self._maps.shape), np.nan, np.float32),
        }
        return Scores(
            pupil.alone(training=Training(recipe="teach")),
            sheet.scores.patches,
            sheet.scores.numbers,
            arrays,
        )

    def explain(self, slide, scores, box, progress=silent):
        grid, cam = scores.patches.grid, scores.arrays["cam-0"]
        corners = np.column_stack(grid.corners())[scores.numbers]
        low, high = np.reshape(box, (2, 2))
        meets = ((corners < high) & (corners + grid.size > low)).all(1)
        rows = np.flatnonzero(meets & np.isnan(cam[:, 0, 0, 0]))
        rows = rows[np.hypot(*(corners[rows] + (grid.size - low - high) / 2).T).argsort()]
        done = 0
        for batch, maps in self._maps.of(slide, corners[rows], self._fit().weights):
            cam[rows[batch]] = maps
            done += len(batch)
            progress(Progress("Grad-CAM", done, len(rows)))

    def propose(self, slide):
        sheet = self._sheet(slide)
        lesson = sheet.read(self._ratings(slide.fingerprint))
        candidates = np.flatnonzero(sheet.unrated)
        if not len(candidates):
            return None
        return int(
            sheet.scores.numbers[
                most_useful(self._belief or Belief.prior(lesson.moments), sheet.rows, candidates)
            ]
        )

    def quality(self):
        return (
            quality.describe(list(self._lessons.values()), self._prior)
            if self.ready
            else quality.TOO_FEW
        )

    def model(self):
        return self._pupil.taught(self._fit().weights, None, training=Training(recipe="teach"))
