"""A study's slides and sections, with their calls, in the order to work through them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import isnan

from napari_ibd.inference.aggregation import NO, UNFAMILIAR, YES, Tally
from napari_ibd.review.sheet import EXCLUDED, UNRATED, Reviewed, Sheet
from napari_ibd.study.register import Entry

SITES = ("esophagus", "stomach", "duodenum", "ileum", "cecum", "colon", "rectum")
_ANATOMY = (
    *("proximal esophagus", "esophagus", "distal esophagus", "stomach", "duodenum", "jejunum"),
    *("ileum", "cecum", "ascending", "right colon", "transverse", "colon", "descending"),
    *("left colon", "sigmoid", "rectum"),
)
_UNTOUCHED = Reviewed(None, UNRATED, 0, 0, 0, UNRATED)


@dataclass(frozen=True)
class Summary:
    """What the worklist needs of a sheet, without its rasters."""

    count: int
    sections: dict[str, list[Reviewed]]
    ratings: dict[str, str]
    """Of the whole slide, by finding."""
    flags: dict[int, str]
    """By section, for those that lost most of their tissue."""

    @classmethod
    def of(cls, sheet: Sheet) -> Summary:
        return cls(
            int(sheet.result.tissue.section_of.max()),
            {finding: sheet.sections(finding) for finding in sheet.findings},
            {finding: sheet.slide(finding) for finding in sheet.findings},
            sheet.result.tissue.flags,
        )


@dataclass
class Item:
    """One slide of the worklist."""

    entry: Entry
    details: dict[str, str] = field(default_factory=dict)
    summary: Summary | None = None

    def sections(self, finding: str) -> list[Reviewed]:
        if not self.summary:
            return []
        return self.summary.sections.get(finding, [_UNTOUCHED] * self.summary.count)

    def rating(self, finding: str) -> str:
        """The slide's own, or else what its sections' ratings add up to."""
        own = self.summary.ratings.get(finding) if self.summary else None
        return own or reviewed_call(section.call for section in self.sections(finding))

    def rank(self, finding: str) -> tuple[tuple[int, float], int, str]:
        """Sorts worst first under a model, and otherwise from mouth to anus."""
        worst = min(map(urgency, self.sections(finding)), default=urgency(_UNTOUCHED))
        return worst, anatomical_place(self.details.get("site", "")), self.entry.name


def model_call(sections: Iterable[Reviewed]) -> str:
    """For a slide or a patient; "" where no model ran."""
    calls = [section.model.call for section in sections if section.model]
    return Tally.of(calls).brief if calls else ""


def reviewed_call(parts: Iterable[str]) -> str:
    """Yes with one positive part, and no only once all that are not excluded are negative."""
    calls = set(parts)
    calls = calls - {EXCLUDED} or calls
    return YES if YES in calls else calls.pop() if len(calls) == 1 else UNRATED


def urgency(section: Reviewed) -> tuple[int, float]:
    """Unfamiliar tissue first, as it may be the worst; then yes, not assessed, and no."""
    verdict = section.model
    if verdict and verdict.call == UNFAMILIAR:
        return -1, -verdict.score
    if verdict is None or verdict.call not in (YES, NO) or isnan(verdict.score):
        return 1, 0
    return 0 if verdict.call == YES else 2, -verdict.score


def anatomical_place(site: str) -> int:
    """By the most specific part that a site's name mentions. Unknown sites come last."""
    name = site.casefold().replace("oes", "es").replace("caec", "cec")
    parts = [part for part in _ANATOMY if part in name]
    return _ANATOMY.index(max(parts, key=len)) if parts else len(_ANATOMY)
