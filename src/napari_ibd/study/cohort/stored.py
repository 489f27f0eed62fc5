"""A cohort as a study's journal holds it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import shapely

from napari_ibd.core.errors import IbdError
from napari_ibd.study.cohort.cohort import DETAILS, Cohort, CohortSlide, SectionLabel
from napari_ibd.study.cohort.problems import Problem
from napari_ibd.study.cohort.rows import inspect
from napari_ibd.study.journal import WHOLE_STUDY, Change
from napari_ibd.study.ratings import ARTIFACT, restored
from napari_ibd.study.register import relative_path
from napari_ibd.study.strokes import strokes_of
from napari_ibd.study.study import DETAIL, LISTING, SECTIONS, Study
from napari_ibd.tissue.edits import Edits

LABEL = "label"
"""Journal kind: by finding, the `slide`'s label and its `sections`' labels."""
NEGATIVE = "negative"
"""Journal kind: by finding, what `no` stands for."""


def store(study: Study, cohort: Cohort, author: str = "") -> None:
    """One edit, of only what is new. Slides and findings that the cohort lacks stay as they are."""
    for slide in cohort.slides:
        if slide.kind == "slide":
            study.register.add(slide.open())
    kinds = (DETAIL, LABEL, LISTING, NEGATIVE)
    before = {(k, c.slide, c.key): c.value for k in kinds for c in study.journal.in_force(k)}
    changes = [Change(NEGATIVE, WHOLE_STUDY, *pair) for pair in cohort.negatives.items()]
    changes += [c for slide in cohort.slides for c in _changes(study, slide, cohort.findings)]
    new = [c for c in changes if c.value != before.get((c.kind, c.slide, c.key))]
    if new:
        study.journal.append(new, author, f"Kept the cohort {cohort.source.name}")


def _changes(study: Study, slide: CohortSlide, findings: Sequence[str]) -> Iterator[Change]:
    facts: dict[str, Any] = {"name": slide.name}
    if slide.kind == "patch":
        places = [str(slide.path), relative_path(slide.path, study.folder)]
        facts |= {"places": list(filter(None, places)), "mpp": slide.mpp}
    yield from (Change(LISTING, slide.fingerprint, *pair) for pair in facts.items())
    details = {key: getattr(slide, key) for key in DETAILS}
    yield from (Change(DETAIL, slide.fingerprint, k, text) for k, text in details.items() if text)
    for finding in dict.fromkeys([*map(str.casefold, findings), *sorted(slide.labelled())]):
        own = [label for label in slide.section_labels if label.finding == finding]
        value = {
            "slide": slide.labels.get(finding),
            "sections": [
                [x.number, x.value, x.outline and x.outline.wkt, x.confirmed] for x in own
            ],
        }
        yield Change(
            LABEL, slide.fingerprint, finding, value if finding in slide.labelled() else None
        )


def section_labels(study: Study) -> defaultdict[str, list[SectionLabel]]:
    """By fingerprint."""
    labels = defaultdict(list)
    for change in study.journal.in_force(LABEL):
        for number, value, outline, confirmed in change.value["sections"]:
            label = SectionLabel(change.key, number, value, shapely.from_wkt(outline), confirmed)
            labels[change.slide].append(label)
    return labels


def survey_study(
    study: Study, findings: Sequence[str], mpp: float | None
) -> tuple[Cohort, list[Problem]]:
    """All its slides and ready-cut images that can be read, and why the others cannot."""
    facts: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for change in study.journal.in_force(LISTING) + study.journal.in_force(DETAIL):
        facts[change.slide][change.key] = change.value
    for entry in study.slides():
        places = [entry.path, entry.beside_study or entry.path]
        known: dict[str, Any] = {"kind": "slide", "places": places, "mpp": entry.mpp}
        facts[entry.fingerprint] = {"name": entry.name} | facts[entry.fingerprint] | known
    slides, problems = [], []
    for fingerprint, known in facts.items():
        try:
            slides.append(_slide(study.folder, fingerprint, known, mpp))
        except IbdError as error:
            problems.append(Problem(str(error), slide=known["name"]))
    slides = _with_answers(study, slides)
    rated = {r.finding.casefold() for s in slides for r in s.ratings if isinstance(r.value, str)}
    every = sorted(rated.union(*(slide.labelled() for slide in slides)) - {ARTIFACT})
    cohort = Cohort(study.folder, list(findings or every), slides, study.journal.values(NEGATIVE))
    return cohort, problems


def _slide(folder: Path, fingerprint: str, known: dict[str, Any], mpp: float | None) -> CohortSlide:
    places, kind = [folder / place for place in known["places"]], known.get("kind", "patch")
    file = inspect(next(filter(Path.exists, places), places[0]).resolve(), kind)
    if file.fingerprint != fingerprint:
        raise IbdError(f"{file.path}: no longer the file that the study knows. Put that back.")
    given = known["mpp"] if known["mpp"] != file.mpp else None
    if not (mpp := given or mpp or file.mpp):
        raise IbdError(f"{file.path}: its µm/px is unknown. Give it with --mpp.")
    details = {key: known[key] for key in DETAILS if key in known}
    return CohortSlide(
        known["name"], file.path, fingerprint, mpp, kind=kind, synthetic=file.synthetic, **details
    )


def _with_answers(study: Study, slides: list[CohortSlide]) -> list[CohortSlide]:
    labels: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    sections, ratings = section_labels(study), defaultdict(list)
    for change in study.journal.in_force(LABEL):
        if change.value["slide"] is not None:
            labels[change.slide][change.key] = change.value["slide"]
    drawn = study.journal.by_slide(SECTIONS, "")
    strokes = strokes_of(study.journal)
    for rating in study.ratings_of():
        ratings[rating.slide].append(rating)
    return [
        replace(
            slide,
            labels=labels[slide.fingerprint],
            section_labels=tuple(sections[slide.fingerprint]),
            ratings=tuple(ratings[slide.fingerprint]),
            edits=Edits(
                tuple(shapely.from_wkt(drawn.get(slide.fingerprint, ()))),
                restored(ratings[slide.fingerprint]),
                strokes[slide.fingerprint],
            ),
        )
        for slide in slides
    ]
