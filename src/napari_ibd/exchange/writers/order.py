"""What is to be exported, and where to."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from napari_ibd.core.files import file_name
from napari_ibd.core.values import Progress, Reporter
from napari_ibd.exchange.names import stems
from napari_ibd.inference.result import Result
from napari_ibd.inference.scores import Scores
from napari_ibd.study.register import Entry
from napari_ibd.study.study import Study


@dataclass(frozen=True, eq=False)
class Order:
    study: Study
    out: Path
    uncropped: bool
    progress: Reporter

    @cached_property
    def stems(self) -> dict[Entry, str]:
        return stems(self.study.slides())

    def each(self) -> Iterator[Entry]:
        for done, entry in enumerate(self.stems):
            self.progress(Progress("Exporting", done, len(self.stems)))
            yield entry
        self.progress(Progress("Exporting", len(self.stems), len(self.stems)))

    def results(self, *, tables_only: bool = False) -> Iterator[tuple[Entry, Result]]:
        """Of the analysed slides, one in memory at a time."""
        for entry in self.each():
            if result := self.study.result(entry, tables_only=tables_only):
                yield entry, result

    def folder(self, scores: Scores) -> Path:
        """For formats with one grid to a slide: a folder for each model, if there are several."""
        findings = "-".join(finding.name for finding in scores.findings)
        return self.out / file_name(findings or "measured") if self._several else self.out

    @cached_property
    def _several(self) -> bool:
        listings = filter(None, map(self.study.results.listing, self.study.results.analysed()))
        return len({tuple(own) for each in listings for own in each.scores.values() if own}) > 1
