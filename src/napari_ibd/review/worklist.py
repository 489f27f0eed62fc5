"""A study's slides and sections, with their calls, in the order to work through them."""

from dataclasses import dataclass, field
from math import isnan

from napari_ibd.inference.aggregation import NO, YES, Tally, Verdict
from napari_ibd.inference.result import Result
from napari_ibd.study.register import Entry

SITES = ("esophagus", "stomach", "duodenum", "ileum", "cecum", "colon", "rectum")
_ANATOMY = (
    *("proximal esophagus", "esophagus", "distal esophagus", "stomach", "duodenum", "jejunum"),
    *("ileum", "cecum", "ascending", "right colon", "transverse", "colon", "descending"),
    *("left colon", "sigmoid", "rectum"),
)


@dataclass(frozen=True)
class Summary:
    """What the worklist needs of a result, without its rasters."""

    sections: int
    verdicts: dict[str, list[Verdict]]

    @classmethod
    def of(cls, result: Result) -> Summary:
        numbers = result.tissue.sections["section"].tolist()
        return cls(
            len(numbers), {f: result.verdicts(f, "section", numbers) for f in result.findings}
        )

    def tally(self, finding: str) -> Tally:
        return Tally.of(verdict.call for verdict in self.verdicts.get(finding, ()))


@dataclass
class Item:
    """One slide of the worklist."""

    entry: Entry
    details: dict[str, str] = field(default_factory=dict)
    summary: Summary | None = None

    def verdicts(self, finding: str) -> list[Verdict]:
        return self.summary.verdicts.get(finding, []) if self.summary else []

    def rank(self, finding: str) -> tuple[tuple[int, float], int, str]:
        """Sorts worst first under a model, and otherwise from mouth to anus."""
        worst = min(map(urgency, self.verdicts(finding)), default=urgency(None))
        return worst, anatomical_place(self.details.get("site", "")), self.entry.name


def urgency(verdict: Verdict | None) -> tuple[int, float]:
    """Sorts positive calls first, then what no model vouches for, then negative calls."""
    if verdict is None or verdict.call not in (YES, NO) or isnan(verdict.score):
        return 1, 0
    return 0 if verdict.call == YES else 2, -verdict.score


def anatomical_place(site: str) -> int:
    """By the most specific part that a site's name mentions. Unknown sites come last."""
    name = site.casefold().replace("oes", "es").replace("caec", "cec")
    parts = [part for part in _ANATOMY if part in name]
    return _ANATOMY.index(max(parts, key=len)) if parts else len(_ANATOMY)
