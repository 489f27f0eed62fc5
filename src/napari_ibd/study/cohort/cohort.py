"""A table of slides with patients and labels, once it has been understood."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import shapely

from napari_ibd.core.values import Pixels
from napari_ibd.core.words import counted
from napari_ibd.slides.slide import Slide, open_slide
from napari_ibd.study.cohort.images import read_image
from napari_ibd.study.ratings import ARTIFACT, Rating, conflicts
from napari_ibd.tissue.edits import Edits

DETAILS = ("patient", "site", "hospital", "glass")


@dataclass(frozen=True)
class SectionLabel:
    finding: str
    number: int
    """As in the table."""
    value: bool
    outline: shapely.Geometry | None = None
    """In level-0 pixels. Once it is known, it and not the number says what was labelled."""
    confirmed: bool = False
    """Whether a person accepted that outline."""
    row: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class CohortSlide:
    name: str
    """As in the table."""
    path: Path
    fingerprint: str
    mpp: float
    patient: str = ""
    site: str = ""
    hospital: str = ""
    glass: str = ""
    kind: Literal["slide", "patch"] = "slide"
    synthetic: bool = False
    labels: Mapping[str, bool] = field(default_factory=dict, hash=False)
    """Those of the whole slide or ready-cut image, by finding in lower case."""
    section_labels: tuple[SectionLabel, ...] = ()
    ratings: tuple[Rating, ...] = ()
    """Oldest first."""
    edits: Edits = field(default_factory=Edits)

    def open(self) -> Slide:
        """For the kind `slide`."""
        return open_slide(self.path, self.mpp)

    def image(self) -> Pixels:
        """For the kind `patch`."""
        return read_image(self.path)

    def labelled(self) -> set[str]:
        """The findings, in lower case, that it has a label for."""
        return {*self.labels, *(label.finding for label in self.section_labels)}


@dataclass(frozen=True, eq=False)
class Cohort:
    source: Path
    findings: list[str]
    slides: list[CohortSlide] = field(repr=False)
    negatives: Mapping[str, str] = field(default_factory=dict)
    """What `no` stands for, such as "control", in each finding that was mapped from a column."""
    unread: tuple[str, ...] = ()
    """The table's columns that were not used."""

    def summary(self) -> str:
        """What was understood: patients, slides, sections, and the labels of each finding."""
        kinds = Counter(slide.kind for slide in self.slides)
        counts = {
            "patient": len({slide.patient for slide in self.slides}),
            "slide": kinds["slide"],
            "glass slide": len({slide.glass for slide in self.slides} - {""}),
            "labelled section": sum(len({x.number for x in s.section_labels}) for s in self.slides),
            "ready-cut image": kinds["patch"],
        }
        lines = [", ".join(counted(n, thing) for thing, n in counts.items() if n)]
        lines += [f"{key}s: {names}" for key in ("site", "hospital") if (names := self._all(key))]
        lines += [f"{finding}: {self._tally(finding.casefold())}" for finding in self.findings]
        if marks := sum(r.finding == ARTIFACT for slide in self.slides for r in slide.ratings):
            lines.append(f"excluded or restored: {counted(marks, 'region')}")
        lines += [
            f"left out until a consensus: {slide.name}, {conflict}"
            for slide in self.slides
            for conflict in conflicts(slide.ratings, self.findings)
        ]
        if self.unread:
            lines.append(f"columns not used: {', '.join(self.unread)}")
        return "\n".join(lines)

    def _all(self, detail: str) -> str:
        return ", ".join(sorted({getattr(slide, detail) for slide in self.slides} - {""}))

    def _tally(self, finding: str) -> str:
        levels: dict[str, list[bool]] = {"slides": [], "sections": [], "images": []}
        for slide in self.slides:
            if finding in slide.labels:
                levels["slides" if slide.kind == "slide" else "images"].append(
                    slide.labels[finding]
                )
            levels["sections"] += [x.value for x in slide.section_labels if x.finding == finding]
        parts = [f"{k} {sum(v)} yes, {len(v) - sum(v)} no" for k, v in levels.items() if v]
        if rated := sum(r.finding.casefold() == finding for s in self.slides for r in s.ratings):
            parts.append(counted(rated, "rating"))
        if bare := sum(finding not in slide.labelled() for slide in self.slides):
            parts.append(f"{counted(bare, 'file')} with no label")
        return "; ".join(parts)
