"""Patients' slides from mouth to anus, with the model's calls beside the reviewed ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from napari_ibd.core.words import counted
from napari_ibd.inference.aggregation import NO, NOT_ASSESSED, YES, Tally
from napari_ibd.review.sheet import Reviewed
from napari_ibd.review.worklist import Item, anatomical_place, reviewed_call, urgency


@dataclass(frozen=True)
class Call:
    """For one finding of a section, slide or patient. Either is "" where there is none."""

    model: str
    grounds: tuple[str, ...]
    reviewed: str

    @property
    def disputed(self) -> bool:
        return {self.model, self.reviewed} == {YES, NO}

    @classmethod
    def of_section(cls, section: Reviewed) -> Call:
        if not (verdict := section.model):
            return cls("", (), section.call)
        unfamiliar = (f"{verdict.unfamiliar} unfamiliar",) * bool(verdict.unfamiliar)
        grounds = (f"{verdict.above} of {verdict.scored} patches", *unfamiliar)
        return cls(verdict.call, grounds * (verdict.call != NOT_ASSESSED), section.call)

    @classmethod
    def of_slides(cls, items: Sequence[Item], finding: str) -> Call:
        """A no says what it leaves out, so that it does not pass for a no everywhere."""
        reviewed = reviewed_call(item.rating(finding) for item in items)
        slides = [[s.model.call for s in item.sections(finding) if s.model] for item in items]
        if not any(slides):
            return cls("", (), reviewed)
        tally = Tally.of(call for calls in slides for call in calls)
        grounds = [f"{tally.positive} of {counted(tally.assessed, 'section')}"]
        if tally.unfamiliar:
            grounds.append(f"{tally.unfamiliar} unfamiliar")
        if sections := tally.sections - tally.assessed - tally.unfamiliar:
            grounds.append(f"{sections} not assessed")
        if unscored := slides.count([]):
            grounds.append(f"{counted(unscored, 'slide')} not scored")
        return cls(tally.call, tuple(grounds) * bool(tally.assessed), reviewed)


def by_patient(items: Iterable[Item]) -> dict[str, list[Item]]:
    """Slides with no patient are under ""."""
    patients = defaultdict(list)
    for item in sorted(items, key=lambda item: anatomical_place(item.details.get("site", ""))):
        patients[item.details.get("patient", "")].append(item)
    return patients


def findings_in(items: Iterable[Item]) -> list[str]:
    """The models' first, then those that only people rated."""
    pairs = [pair for item in items if item.summary for pair in item.summary.sections.items()]
    pairs.sort(key=lambda pair: not any(section.model for section in pair[1]))
    return list(dict(pairs))


def gravity(item: Item) -> tuple[bool, tuple[int, float]]:
    """Sorts first what a person found positive, and then as the worklist does."""
    findings = findings_in([item])
    sections = [section for finding in findings for section in item.sections(finding)]
    return YES not in map(item.rating, findings), min(map(urgency, sections), default=(3, 0))
