"""Each slide's embeddings, made once and kept in the study."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from napari_ibd.core.values import Array, Progress, Reporter
from napari_ibd.inference.engine import Engine
from napari_ibd.inference.result import Result
from napari_ibd.inference.scores import Scores
from napari_ibd.slides.slide import Slide
from napari_ibd.study.register import Entry
from napari_ibd.study.store import stage_name
from napari_ibd.study.study import Study
from napari_ibd.tissue.find import find_tissue
from napari_ibd.tissue.grid import Patches, lay_patches
from napari_ibd.tissue.tissue import Tissue
from napari_ibd.training.teaching.pupil import Pupil


class Shelf:
    def __init__(self, study: Study, pupil: Pupil) -> None:
        self.study, self.pupil = study, pupil

    def take(
        self,
        entry: Entry,
        opened: Callable[[], Slide],
        progress: Reporter,
        focus: tuple[float, float] = (0, 0),
    ) -> tuple[Tissue, Scores]:
        """Today's tissue and its patches' scores. The file is opened only for what is missing."""
        source, results = self.pupil.source, self.study.results
        result = self.study.result(entry, tables_only=not self.pupil.base)
        edits = self.study.edits(entry.fingerprint)
        tissue = result.tissue if result else edits.tissue(self._tissue(entry, opened))
        patches = edits.patches(lay_patches(tissue, source.config.feed), tissue)
        if analysed := self._analysed(result):
            patches = analysed.patches
        name = stage_name("embeddings", self.pupil.fingerprint, entry.mpp)
        known = [analysed] if analysed else []
        if len(_missing(patches, known)):
            known += filter(None, [results.cached_scores(entry.fingerprint, name)])
        if len(missing := _missing(patches, known)):
            known.append(Scores(source.config, patches, missing))
            self._fill(opened(), known[-1], progress, focus)
            results.write(entry.fingerprint, name, self._gathered(patches, known))
        return tissue, self._gathered(patches, known)

    @cached_property
    def _engine(self) -> Engine:
        return Engine([self.pupil.source], self.pupil.device)

    def _fill(
        self, slide: Slide, scores: Scores, progress: Reporter, focus: tuple[float, float]
    ) -> None:
        done = 0
        progress(Progress("Embedding patches", done, len(scores.numbers)))
        for count in self._engine.score(slide, {self.pupil.source: scores}, False, focus):
            done += count
            progress(Progress("Embedding patches", done, len(scores.numbers)))

    def _tissue(self, entry: Entry, opened: Callable[[], Slide]) -> Tissue:
        name = stage_name("tissue", entry.mpp)
        if not (tissue := self.study.results.cached_tissue(entry.fingerprint, name)):
            tissue = find_tissue(opened())
            self.study.results.write(entry.fingerprint, name, tissue)
        return tissue

    def _analysed(self, result: Result | None) -> Scores | None:
        """The base model's part of a result. Its logits tell it from another with its config."""
        pupil = self.pupil
        for scores in result.scores if result else ():
            embeddings = scores.arrays.get(f"embedding-{pupil.number}")
            if scores.model == pupil.source.config and embeddings is not None:
                logits = scores.arrays[f"logits-{pupil.number}"][:, pupil.column]
                today = pupil.inputs(embeddings)[1]
                if np.allclose(pupil.finding.calibration(logits), today, 0, 1e-3, equal_nan=True):
                    return scores
        return None

    def _gathered(self, patches: Patches, parts: list[Scores]) -> Scores:
        """A row for each kept patch, from whichever part has it."""
        whole = Scores.pending(self.pupil.source.config, patches)
        shape = len(whole.numbers), self.pupil.trial.embedding.shape[1]
        whole.arrays[f"embedding-{self.pupil.number}"] = np.full(shape, np.nan, np.float32)
        for part in parts:
            _, here, there = np.intersect1d(whole.numbers, part.numbers, return_indices=True)
            for name, values in part.arrays.items():
                if not name.startswith("cam-"):
                    blank = np.full((len(whole.numbers), *values.shape[1:]), np.nan, np.float32)
                    whole.arrays.setdefault(name, blank)[here] = values[there]
        return whole


def _missing(patches: Patches, parts: list[Scores]) -> Array:
    return np.setdiff1d(patches.kept, [number for part in parts for number in part.numbers])
