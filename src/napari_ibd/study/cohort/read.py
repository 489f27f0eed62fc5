"""A cohort from a table or a study: all of it, or every problem at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from napari_ibd.core.errors import CohortError
from napari_ibd.core.values import AnyPath, Reporter, silent
from napari_ibd.slides.slide import BELIEVABLE_MPP
from napari_ibd.study.cohort.cohort import Cohort
from napari_ibd.study.cohort.problems import Problem, refuse
from napari_ibd.study.cohort.sections import bind_sections
from napari_ibd.study.cohort.stored import survey_study
from napari_ibd.study.cohort.table import survey_table
from napari_ibd.study.study import Study, is_study, open_study

type CohortSource = AnyPath | Study | Cohort


def read_cohort(
    source: CohortSource,
    findings: Sequence[str] = (),
    *,
    mapping: Sequence[str] = (),
    mpp: float | None = None,
    progress: Reporter = silent,
) -> Cohort:
    """Read and check a CSV or Excel table, or a study.

    `findings` must be readable; with none, every yes/no column is one. An entry of `mapping`,
    such as `crohns=diagnosis:CD=yes,control=no,UC=skip`, makes a finding of another column.
    `mpp` takes the place of each file's own, where the table gives none.
    """
    cohort, problems = survey(source, findings, mapping, mpp)
    # Any slide with tissue has a section 1, so a table of one-section files needs no pixels.
    cohort, lacking, _ = bind_sections(cohort, progress=progress, beyond=1)
    refuse(cohort.source, problems + lacking)
    return cohort


def survey(
    source: CohortSource, findings: Sequence[str], mapping: Sequence[str], mpp: float | None
) -> tuple[Cohort, list[Problem]]:
    """What can be read without a look at tissue, and what is wrong with the rest."""
    findings, mapping = ([s] if isinstance(s, str) else list(s) for s in (findings, mapping))
    low, high = BELIEVABLE_MPP
    if mpp is not None and not low <= mpp <= high:
        raise CohortError(f"{mpp} is no believable µm/px. Give one from {low} to {high:g}.")
    if isinstance(source, Cohort):
        cohort, problems = replace(source, findings=findings or source.findings), list[Problem]()
    elif isinstance(source, Study) or Path(source).is_dir():
        cohort, problems = _survey_study(source, findings, mpp)
    else:
        cohort, problems = survey_table(Path(source), findings, mapping, mpp)
        mapping = []
    if mapping:
        problems.append(Problem("has no columns to map. Give the mapping with the table."))
    return cohort, problems or list(_lacks(cohort, findings))


def _survey_study(
    source: Study | AnyPath, findings: Sequence[str], mpp: float | None
) -> tuple[Cohort, list[Problem]]:
    """A slide that was only looked at, with no patient, label or rating, is not of the cohort."""
    if not isinstance(source, Study) and not is_study(source):
        raise CohortError(
            f"{source}: a folder, but not a study. Draft a table of it with napari-ibd cohort."
        )
    study = source if isinstance(source, Study) else open_study(source)
    cohort, problems = survey_study(study, findings, mpp)
    slides = [
        slide for slide in cohort.slides if slide.patient or slide.labelled() or slide.ratings
    ]
    owners = defaultdict(set)
    for slide in slides:
        owners[slide.glass].add(slide.patient)
        if not slide.patient:
            text = (
                f"{slide.name} has no patient. Give it in a table, with napari-ibd cohort --study."
            )
            problems.append(Problem(text, slide=slide.name))
    problems += [
        Problem(f"glass {glass} is under two patients: {', '.join(sorted(patients))}. Correct one.")
        for glass, patients in owners.items()
        if glass and len(patients) > 1
    ]
    return replace(cohort, slides=slides), problems


def _lacks(cohort: Cohort, findings: Sequence[str]) -> Iterator[Problem]:
    if not cohort.slides:
        yield Problem("lists no slide with a patient. Add a row for each to the table.")
        return
    known = {name for slide in cohort.slides for name in slide.labelled()}
    known |= {rating.finding.casefold() for slide in cohort.slides for rating in slide.ratings}
    for finding in findings:
        if finding.casefold() not in known:
            yield Problem(f"has no label or rating for {finding!r}. Check the name, or add some.")
