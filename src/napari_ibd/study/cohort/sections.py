"""Binding section labels to outlines, so that they survive a new numbering."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import shapely

from napari_ibd.core.errors import IbdError, SlideError
from napari_ibd.core.values import Progress, Reporter, silent
from napari_ibd.core.words import counted
from napari_ibd.study.cohort.cohort import Cohort, CohortSlide
from napari_ibd.study.cohort.problems import Problem
from napari_ibd.study.study import Study
from napari_ibd.tissue.find import find_tissue

type Outlines = list[shapely.Geometry]


def outlines_of(slide: CohortSlide, study: Study | None = None) -> Outlines:
    """Its sections in order: as the study shows them, or else as found now."""
    if study and (entry := study.register.find(slide.fingerprint)):
        with suppress(SlideError):  # The table may know a place or µm/px that the study lacks.
            return study.outlines(entry)
    return find_tissue(slide.open()).outlines


def bound(slide: CohortSlide, outlines: Outlines) -> tuple[CohortSlide, list[Problem]]:
    """The slide with its numbers read as these outlines, less the labels that have none."""
    labels, problems = [], []
    for label in slide.section_labels:
        if label.outline or label.number <= len(outlines):
            labels.append(replace(label, outline=label.outline or outlines[label.number - 1]))
        else:
            text = (
                f"{slide.name} has no section {label.number}: it shows "
                f"{counted(len(outlines), 'section')}. Correct the number, or label the slide."
            )
            problems.append(Problem(text, label.row, slide.name))
    return replace(slide, section_labels=tuple(labels)), problems


def bind_sections(
    cohort: Cohort, study: Study | None = None, progress: Reporter = silent, *, beyond: int = 0
) -> tuple[Cohort, list[Problem], dict[CohortSlide, Outlines]]:
    """Bind the slides that have a number over `beyond` still to bind, and return their outlines."""
    slides, problems, found = list(cohort.slides), [], {}
    for index in _pending(slides, beyond, progress):
        try:
            outlines = outlines_of(slides[index], study)
        except IbdError as error:
            problems.append(Problem(str(error), slide=slides[index].name))
            continue
        slides[index], lacking = bound(slides[index], outlines)
        found[slides[index]] = outlines
        problems += lacking
    return replace(cohort, slides=slides), problems, found


def _pending(slides: list[CohortSlide], beyond: int, progress: Reporter) -> Iterator[int]:
    pending = [
        index
        for index, slide in enumerate(slides)
        if any(label.number > beyond and not label.outline for label in slide.section_labels)
    ]
    for done, index in enumerate(pending):
        progress(Progress("Finding sections", done, len(pending)))
        yield index
        progress(Progress("Finding sections", done + 1, len(pending)))
