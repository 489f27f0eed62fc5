"""All the sections, slides or patches that a round can be drawn from."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from napari_ibd.core.errors import MissingSlideError, SlideError, StudyError, UnknownMppError
from napari_ibd.core.values import Array, Progress, Reporter
from napari_ibd.inference.aggregation import NO, YES
from napari_ibd.inference.result import Result
from napari_ibd.study.cohort.labels import ABNORMAL, KINDS_OF_ABNORMAL
from napari_ibd.study.cohort.stored import LABEL, section_labels
from napari_ibd.study.ratings import Scope, section_under
from napari_ibd.study.register import Entry
from napari_ibd.study.study import Study
from napari_ibd.tissue.find import find_tissue
from napari_ibd.tissue.grid import Patches, Tiling, lay_patches

LABELS, CALLS = "the cohort's labels", "the model's calls"
UNKNOWN = ""


class Pool:
    def __init__(self, study: Study, scope: Scope) -> None:
        self.study, self.scope = study, scope
        self._labels = {(c.slide, c.key): c.value["slide"] for c in study.journal.in_force(LABEL)}
        self._section_labels = section_labels(study)
        self.unusable = 0
        """How many slides `table` could not analyse, such as fluorescent ones."""

    def source(self, finding: str) -> str:
        """One for the whole study, so that the round can say which it was."""
        return LABELS if any(finding == name for _, name in self._labels) else CALLS

    def abnormal(self) -> tuple[list[Entry], str]:
        """The slides with any of the usual findings, and by what that is known."""
        findings = (ABNORMAL, *KINDS_OF_ABNORMAL)
        source = LABELS if LABELS in map(self.source, findings) else CALLS
        slides = [_Slide(self, entry) for entry in self.study.slides()]
        found = [s.entry for s in slides if any(s.whole(f, source) == YES for f in findings)]
        if not found:
            raise StudyError(
                f"{self.study.folder}: no slide is abnormal by {source}. "
                "Add a cohort with labels, or draw from all slides."
            )
        return found, source

    def table(self, entries: Sequence[Entry], finding: str, progress: Reporter) -> pd.DataFrame:
        """`slide`, `site`, `patient`, `polygon`, `tissue`, and with a finding its `value`."""
        parts = []
        for done, entry in enumerate(entries, 1):
            try:
                parts.append(_Slide(self, entry).table(finding))
            except MissingSlideError, UnknownMppError:
                raise  # These can be put right, and then the slide belongs in the draw.
            except SlideError:
                self.unusable += 1
            progress(Progress("Drawing a round", done, len(entries)))
        if not (parts := [part for part in parts if len(part)]):
            raise StudyError(f"{self.study.folder}: has no tissue to rate. Add slides first.")
        return pd.concat(parts, ignore_index=True)

    def labels(self, slide: _Slide, finding: str) -> tuple[str, list[str]]:
        """Of the slide, and of each section: its own, or else the slide's."""
        key, words = slide.entry.fingerprint, {True: YES, False: NO, None: UNKNOWN}
        whole = words[self._labels.get((key, finding))]
        if (
            not whole
            and finding in KINDS_OF_ABNORMAL
            and self._labels.get((key, ABNORMAL)) is False
        ):
            whole = NO
        own = {
            section_under(x.outline, slide.outlines) if x.outline else x.number: words[x.value]
            for x in self._section_labels[key]
            if x.finding == finding
        }
        sections = [own.get(number, whole) for number in range(1, len(slide.outlines) + 1)]
        all_no = set(sections) == {NO}
        return YES if YES in own.values() else whole or (NO if all_no else UNKNOWN), sections


class _Slide:
    def __init__(self, pool: Pool, entry: Entry) -> None:
        self.pool, self.study, self.entry = pool, pool.study, entry

    @cached_property
    def outlines(self) -> list[shapely.Geometry]:
        return self.study.outlines(self.entry)

    @cached_property
    def result(self) -> Result | None:
        return self.study.result(self.entry, tables_only=True)

    def whole(self, finding: str, source: str) -> str:
        if source == LABELS:
            return self.pool.labels(self, finding)[0]
        return self.result.call(finding).call if self.result and self._scored(finding) else UNKNOWN

    def table(self, finding: str) -> pd.DataFrame:
        source, details = self.pool.source(finding), self.study.details(self.entry)
        if self.pool.scope == "slide":
            tissue = [shapely.union_all(self.outlines)] if self.outlines else []
            table = pd.DataFrame({"tissue": tissue, "polygon": self.entry.box})
            table["value"] = self.whole(finding, source)
        elif self.pool.scope == "section":
            table = pd.DataFrame({"polygon": self.outlines, "tissue": None})
            table["value"] = self._sections(finding, source)
        else:
            patches = self._grid(finding)
            table = pd.DataFrame({"polygon": patches.boxes(patches.kept), "tissue": None})
            table["value"] = self._patches(patches, finding, source)[patches.kept]
        known = {key: details.get(key, UNKNOWN) for key in ("site", "patient")}
        return table.assign(slide=self.entry.fingerprint, **known)

    def _scored(self, finding: str) -> bool:
        result = self.result
        return bool(result and finding in result.findings and not result.withheld(finding))

    def _sections(self, finding: str, source: str) -> list[str]:
        if source == LABELS:
            return self.pool.labels(self, finding)[1]
        if self.result and self._scored(finding):
            return list(self.result.sections[f"{finding}_call"])
        return [UNKNOWN] * len(self.outlines)

    def _grid(self, finding: str) -> Patches:
        if self.result:
            return self.result.grid_of(finding)
        edits = self.study.edits(self.entry.fingerprint)
        tissue = edits.tissue(find_tissue(self.entry.open()))
        return edits.patches(lay_patches(tissue, Tiling()), tissue)

    def _patches(self, patches: Patches, finding: str, source: str) -> Array:
        if source == LABELS:
            return np.asarray(
                np.take([UNKNOWN, *self._sections(finding, source)], patches.table["section"].array)
            )
        if self.result and self._scored(finding):
            calls = self.result.patch_calls(finding)
            return np.where(np.isin(calls, (YES, NO)), calls, UNKNOWN)
        return np.full(len(patches.table), UNKNOWN)
