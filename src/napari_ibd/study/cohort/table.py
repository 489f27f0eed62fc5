"""From a table's rows to its slides, and what the rows say against each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from napari_ibd.core.errors import CohortError
from napari_ibd.core.tables import read_table
from napari_ibd.study.cohort.cohort import DETAILS, Cohort, CohortSlide, SectionLabel
from napari_ibd.study.cohort.labels import ABNORMAL, KINDS_OF_ABNORMAL, RESERVED, label_columns
from napari_ibd.study.cohort.problems import Problem
from napari_ibd.study.cohort.rows import Row, read_rows

type Statements = dict[tuple[int | None, str], Row]
"""The first row to label each section, or with None the slide, for each finding."""


def read_cohort_table(path: Path) -> pd.DataFrame:
    """As text, with its columns named in lower case."""
    return read_table(path, ["slide", "patient"], error=CohortError).rename(columns=str.casefold)


def survey_table(
    path: Path, findings: Sequence[str], mapping: Sequence[str], mpp: float | None
) -> tuple[Cohort, list[Problem]]:
    """The slides whose files could be read, and every problem that needs no look at tissue."""
    table = read_cohort_table(path)
    asked = label_columns(table, findings, mapping)
    columns = {finding: reader for finding, reader in asked.items() if reader.column in table}
    problems = [
        Problem(f"no column is named {reader.column!r}, only {', '.join(table)}. Check the name.")
        for finding, reader in asked.items()
        if finding not in columns
    ]
    rows = read_rows(table, path.parent, columns)
    _match_spellings(rows)
    slides: list[CohortSlide] = []
    for group in _same_content(rows):
        slides += _slide(group, mpp)
        name = group[0].name or f"row {group[0].number}"
        problems += [Problem(text, row.number, name) for row in group for text in row.problems]
    used = {*RESERVED, *(reader.column for reader in columns.values())}
    negatives = {finding: reader.negative for finding, reader in columns.items() if reader.negative}
    unread = tuple(name for name in table if name not in used)
    return Cohort(path, list(findings or columns), slides, negatives, unread), problems


def _match_spellings(rows: list[Row]) -> None:
    """`Ileum` and `ileum` are one site. `P1` and `p1` may be one patient or two, so ask."""
    first: dict[tuple[str, str], Row] = {}
    for row in rows:
        for key in (key for key in DETAILS if key in row.details):
            text = row.details[key]
            other = first.setdefault((key, text.casefold()), row)
            patient, theirs = (each.details.get("patient") for each in (row, other))
            if key == "patient" and patient != theirs:
                row.object(
                    f"patient {patient} is {theirs} in row {other.number}. Spell it one way."
                )
                continue
            if key == "glass" and patient and theirs and patient != theirs:
                row.object(
                    f"glass {text} is under two patients: {patient} here and {theirs} "
                    f"in row {other.number}. Give each glass slide a name of its own."
                )
            row.details[key] = other.details[key]


def _same_content(rows: list[Row]) -> list[list[Row]]:
    """Files with the same content are one slide, whatever their names."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.file.fingerprint if row.file else row.name or row.number].append(row)
    return list(groups.values())


def _slide(group: list[Row], mpp: float | None) -> Iterator[CohortSlide]:
    first, details, said = group[0], _agreed_details(group), _agreed_labels(group)
    if not (file := first.file):
        return
    if not (mpp := float(details.get("mpp", 0)) or mpp or file.mpp):
        if not any(text.startswith("mpp") for row in group for text in row.problems):
            first.object(f"{first.name}: its µm/px is unknown. Add an mpp column, or give --mpp.")
        return
    patient, site, hospital, glass = (details.get(key, "") for key in DETAILS)
    yield CohortSlide(
        *(first.name, file.path, file.fingerprint, mpp, patient, site, hospital, glass),
        kind="patch" if details["kind"] == "patch" else "slide",
        synthetic=file.synthetic,
        labels={name: row.labels[name] for (section, name), row in said.items() if not section},
        section_labels=tuple(
            SectionLabel(name, section, row.labels[name], row=row.number)
            for (section, name), row in said.items()
            if section
        ),
    )


def _agreed_details(group: list[Row]) -> dict[str, str]:
    first: dict[str, Row] = {}
    for row in group:
        for key, text in row.details.items():
            other = first.setdefault(key, row)
            if text != other.details[key]:
                clash = "is under two patients" if key == "patient" else f"has two values of {key}"
                row.object(
                    f"{row.name} {clash}: {text} here and {other.details[key]} in "
                    f"{_place(other, row)}. Correct one."
                )
    return {key: row.details[key] for key, row in first.items()}


def _agreed_labels(group: list[Row]) -> Statements:
    said: Statements = {}
    denials: Statements = {}
    for row in group:
        for finding, value in row.labels.items():
            said.setdefault((row.section, finding), row)
            if not value:
                denials.setdefault((row.section, finding), row)
    for row in group:
        for finding in filter(row.labels.get, row.labels):
            _check_positive(row, finding, denials)
    return said


def _check_positive(row: Row, finding: str, denials: Statements) -> None:
    """A yes cannot stand beside a no for the same section or its slide, or for `abnormal`."""
    wider = [finding, ABNORMAL] if finding in KINDS_OF_ABNORMAL else [finding]
    for section, denied in ((n, name) for n in (row.section, None) for name in wider):
        if other := denials.get((section, denied)):
            scope = f"section {section}" if section else "the slide"
            row.object(
                f"{row.name} has contradictory labels: {finding} is yes here, but {denied} "
                f"is no for {scope} in {_place(other, row)}. Correct one."
            )
            return


def _place(other: Row, row: Row) -> str:
    copy = "" if other.name == row.name else f", whose {other.name} has the same content"
    return f"row {other.number}{copy}"
