"""All that a reviewer can change. Each call is one edit: on disk at once, and undone as one."""

from collections.abc import Sequence
from dataclasses import dataclass

import shapely

from napari_ibd.core.errors import IbdError
from napari_ibd.study.journal import WHOLE_STUDY, Change
from napari_ibd.study.ratings import ARTIFACT, Target
from napari_ibd.study.study import SECTIONS, Study

FINDING = "finding"
"""Journal kind: the findings that users added."""
USUAL_FINDINGS = ("abnormal", "active", "chronic", "granuloma")


@dataclass(frozen=True)
class Corrections:
    study: Study
    rater: str

    def rate(
        self,
        targets: Sequence[Target],
        finding: str,
        value: str,
        note: str = "",
        *,
        wrong_reason: bool = False,
    ) -> None:
        answer = {"finding": finding, "value": value, "note": note, "wrong_reason": wrong_reason}
        self.study.record([target.rating(rater=self.rater, **answer) for target in targets])

    def exclude(self, targets: Sequence[Target], note: str = "") -> None:
        self.rate(targets, ARTIFACT, "yes", note)

    def restore(self, patches: Sequence[Target]) -> None:
        """Have patches scored that the filter dropped, or that were excluded."""
        self.rate(patches, ARTIFACT, "no")

    def clear(self, targets: Sequence[Target], finding: str) -> None:
        """Withdraw this rater's answers, and any exclusion or restoring."""
        blanks = [
            target.rating(rater=self.rater, finding=name, value="unsure")
            for target in targets
            for name in (finding, ARTIFACT)
        ]
        if not (found := self.study.superseded(blanks)):
            raise IbdError(f"{self.rater} has no rating here to clear.")
        changes = [rating.change(withdrawn=True) for rating in found]
        self.study.journal.append(changes, self.rater, f"Cleared {len(found)} of their ratings")

    def add_finding(self, name: str) -> str:
        """Returns it as it is kept: in lower case, like the columns of a cohort."""
        name = " ".join(name.split()).casefold()
        if name in ("", ARTIFACT) or len(name) > 60:
            raise IbdError(f"{name!r} cannot be a finding. Give another name, of up to 60 letters.")
        change = Change(FINDING, WHOLE_STUDY, name, True)
        self.study.journal.append([change], self.rater, f"Added the finding {name}")
        return name

    def merge_sections(self, slide: str, numbers: Sequence[int]) -> None:
        sections = self.study.outlines(slide)
        first, *others = sorted(set(numbers))
        sections[first - 1] = shapely.union_all([sections[n - 1] for n in numbers])
        kept = [outline for number, outline in enumerate(sections, 1) if number not in others]
        self._set_sections(slide, kept, f"Merged sections {', '.join(map(str, numbers))}")

    def draw_section(self, slide: str, drawn: shapely.Geometry, instead: int | None = None) -> None:
        """The tissue within `drawn` becomes a new section, or all there is of section `instead`."""
        sections = self.study.outlines(slide)
        found = shapely.union_all(self.study.results.outlines(slide))
        if not (new := _areas(found & drawn)).area:
            raise IbdError("That outline holds no tissue. Draw it around a fragment.")
        sections = [_areas(section - new) for section in sections]
        if instead:
            sections[instead - 1] = new
        verb = f"Redrew section {instead}" if instead else "Split off a section"
        self._set_sections(slide, sections if instead else [*sections, new], verb)

    def reset_sections(self, slide: str) -> None:
        self._set_sections(slide, [], "Went back to the sections as found")

    def _set_sections(self, slide: str, sections: list[shapely.Geometry], what: str) -> None:
        value = [section.wkt for section in sections if section.area] or None
        summary = f"{what} in {self.study.register.get(slide).name}"
        self.study.journal.append([Change(SECTIONS, slide, "", value)], self.rater, summary)


def findings_of(study: Study) -> list[str]:
    return list(dict.fromkeys([*study.journal.values(FINDING), *USUAL_FINDINGS]))


def _areas(geometry: shapely.Geometry) -> shapely.Geometry:
    """Without the lines and slivers that cutting one outline by another leaves."""
    parts = shapely.get_parts(geometry)
    return shapely.union_all(parts[shapely.area(parts) > 1])
