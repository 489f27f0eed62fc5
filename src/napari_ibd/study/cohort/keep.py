"""Keeping a cohort in a study, once its section labels have been seen to fit."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from napari_ibd.core.values import AnyPath, Reporter, silent
from napari_ibd.study.cohort.cohort import Cohort, CohortSlide, SectionLabel
from napari_ibd.study.cohort.problems import Problem, refuse
from napari_ibd.study.cohort.read import CohortSource, survey
from napari_ibd.study.cohort.sections import Outlines, bind_sections
from napari_ibd.study.cohort.stored import section_labels, store, survey_study
from napari_ibd.study.study import Study, is_study, open_study


@dataclass(frozen=True)
class Proposal:
    """A cohort that is ready to be looked at. Nothing has been written yet."""

    cohort: Cohort
    study: Study | AnyPath
    problems: list[Problem]
    to_confirm: dict[CohortSlide, Outlines]
    """The slides whose numbers could mean another section than the table's author had in mind."""

    def check(self) -> None:
        refuse(self.cohort.source, self.problems)

    def keep(self, author: str = "") -> Cohort:
        """Accept the outlines, and store the cohort."""
        self.check()
        cohort = replace(self.cohort, slides=list(map(_confirmed, self.cohort.slides)))
        study = self.study if isinstance(self.study, Study) else open_study(self.study)
        store(study, cohort, author)
        return cohort


def propose_cohort(
    source: CohortSource,
    study: Study | AnyPath,
    findings: Sequence[str] = (),
    *,
    mapping: Sequence[str] = (),
    mpp: float | None = None,
    progress: Reporter = silent,
) -> Proposal:
    """Read a cohort as `read_cohort` does, and match its numbers to the study's sections."""
    cohort, problems = survey(source, findings, mapping, mpp)
    known = _existing(study)
    cohort = _as_before(cohort, known, confirmed_only=True)
    cohort, lacking, outlines = bind_sections(cohort, known, progress)
    faulty = {problem.slide for problem in lacking}
    to_confirm = {s: found for s, found in outlines.items() if len(found) > 1 or s.name in faulty}
    return Proposal(cohort, study, problems + lacking, to_confirm)


def keep_cohort(
    source: CohortSource,
    study: Study | AnyPath,
    findings: Sequence[str] = (),
    *,
    mapping: Sequence[str] = (),
    mpp: float | None = None,
    progress: Reporter = silent,
) -> Cohort:
    """Store patients, sites and labels in a study, without asking. `propose_cohort` can ask."""
    return propose_cohort(
        source, study, findings, mapping=mapping, mpp=mpp, progress=progress
    ).keep()


def admit(
    source: CohortSource, study: Study | AnyPath, mpp: float | None, progress: Reporter = silent
) -> tuple[Cohort, dict[str, str]]:
    """For work that goes on past a bad slide: the good ones, and by name why the rest are not."""
    origin = None if isinstance(source, Cohort) else _existing(source)
    cohort, problems = survey_study(origin, (), mpp) if origin else survey(source, (), (), mpp)
    refuse(cohort.source, [problem for problem in problems if not problem.slide])
    known = _existing(study)
    cohort = _as_before(cohort, known, confirmed_only=False)
    cohort, lacking, _ = bind_sections(cohort, known, progress)
    spoiled: dict[str, str] = {}
    for problem in problems + lacking:
        spoiled.setdefault(problem.slide, problem.line(cohort.source))
    return replace(cohort, slides=[s for s in cohort.slides if s.name not in spoiled]), spoiled


def _existing(study: Study | AnyPath) -> Study | None:
    if isinstance(study, Study):
        return study
    return open_study(study) if is_study(study) else None


def _as_before(cohort: Cohort, study: Study | None, *, confirmed_only: bool) -> Cohort:
    """Labels that read as they did keep their outlines, however the sections are numbered now."""
    stored = section_labels(study) if study else {}
    slides = []
    for slide in cohort.slides:
        before = [x for x in stored.get(slide.fingerprint, ()) if x.confirmed or not confirmed_only]
        old, new = _by_finding(before), _by_finding(slide.section_labels)
        chosen = [old[f] if _text(old[f]) == _text(new[f]) else new[f] for f in new]
        slides.append(replace(slide, section_labels=tuple(x for own in chosen for x in own)))
    return replace(cohort, slides=slides)


def _by_finding(labels: Sequence[SectionLabel]) -> defaultdict[str, list[SectionLabel]]:
    groups = defaultdict(list)
    for label in labels:
        groups[label.finding].append(label)
    return groups


def _text(labels: list[SectionLabel]) -> set[tuple[int, bool]]:
    return {(label.number, label.value) for label in labels}


def _confirmed(slide: CohortSlide) -> CohortSlide:
    labels = tuple(replace(label, confirmed=True) for label in slide.section_labels)
    return replace(slide, section_labels=labels)
