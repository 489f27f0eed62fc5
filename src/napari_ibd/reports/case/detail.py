"""All that a report says of one slide."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import shapely

from napari_ibd.core.errors import SlideError, StudyError
from napari_ibd.exchange.intake.scores import is_imported
from napari_ibd.inference.aggregation import UNFAMILIAR, YES
from napari_ibd.reports.case.calls import Call
from napari_ibd.reports.case.figures import figure
from napari_ibd.reports.case.names import Names
from napari_ibd.review.sheet import Sheet
from napari_ibd.review.worklist import Item, Summary
from napari_ibd.study.ratings import Rating
from napari_ibd.study.study import Study

MOST_FIGURES = 3


def detail(study: Study, item: Item, names: Names) -> dict[str, Any]:
    """What cannot be read is a note, and the rest is still shown."""
    entry = item.entry
    ratings = [rating for rating in study.ratings_of(entry.fingerprint) if not rating.blind]
    rated = list(_ratings(ratings, study.results.outlines(entry.fingerprint), names))
    part: dict[str, Any] = {"ratings": rated, "sections": [], "figures": [], "notes": []}
    try:
        if not (result := study.result(entry)):
            return part | {"notes": ["This slide has not been analysed."]}
        sheet = Sheet(result, ratings)
        item.summary = Summary.of(sheet)  # Another program may have written to the study since.
        part |= {
            "ratings": list(_ratings(ratings, result.tissue.outlines, names)),
            "sections": list(_sections(sheet, item)),
            "notes": result.notes,
        }
        slide = entry.open()
        part["figures"] = [figure(slide, sheet, finding) for finding in _pictured(sheet, item)]
        if slide.damaged_tiles:
            part["notes"].append("Parts of the file could not be read, and show as glass.")
    except (SlideError, StudyError) as error:
        what = "its stored result" if isinstance(error, StudyError) else "the slide's file"
        part["notes"].append(f"No pictures: {names.free(str(error), f'{what} cannot be read.')}")
    return part


def _pictured(sheet: Sheet, item: Item) -> list[str]:
    """The findings that the model or a person found, or else the one that came nearest.

    Heat on paper passes for a finding, so a model with no right to a call gives way to cellularity.
    """

    def fit_to_show(finding: str) -> bool:
        return is_imported(sheet.result.scores_of(finding)) or not sheet.result.withheld(finding)

    def score(finding: str) -> float:
        verdicts = [section.model for section in item.sections(finding)]
        return max((verdict.score for verdict in verdicts if verdict and verdict.scored), default=0)

    findings = sorted(filter(fit_to_show, sheet.result.findings), key=score, reverse=True)
    calls = {finding: Call.of_slides([item], finding) for finding in findings}
    found = [
        finding
        for finding, call in calls.items()
        if {YES, UNFAMILIAR} & {call.model, call.reviewed}
    ]
    return found[:MOST_FIGURES] or findings[:1] or [""]


def _sections(sheet: Sheet, item: Item) -> Iterator[dict[str, Any]]:
    findings = [f for f in sheet.findings if any(s.model or s.call for s in item.sections(f))]
    for index, row in enumerate(sheet.result.sections.to_dict("records")):
        calls = {finding: Call.of_section(item.sections(finding)[index]) for finding in findings}
        yield row | {"calls": calls}


def _ratings(
    ratings: Sequence[Rating], outlines: Sequence[shapely.Geometry], names: Names
) -> Iterator[dict[str, Any]]:
    """Like answers on the patches of a section share a row."""
    rows = defaultdict(list)
    for r in ratings:
        said = r.finding, str(r.value), names("rater", r.rater), names.free(r.note, "(left out)")
        rows[r.section(outlines) or 0, r.scope, *said].append(r.time[:10])
    keys = ("section", "scope", "finding", "value", "rater", "note")
    for row, days in sorted(rows.items()):
        yield dict(zip(keys, row, strict=True), count=len(days), day=names.free(max(days)))
