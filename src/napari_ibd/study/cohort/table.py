"""From a table's rows to its slides, and what the rows say against each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from napari_ibd.core.errors import CohortError
from napari_ibd.core.tables import TableError, read_table
from napari_ibd.study.cohort.cohort import DETAILS, Cohort, CohortSlide, SectionLabel
from napari_ibd.study.cohort.labels import ABNORMAL, KINDS_OF_ABNORMAL, RESERVED, label_columns
from napari_ibd.study.cohort.problems import Problem
from napari_ibd.study.cohort.rows import File, Row, read_rows

type Statements = dict[tuple[int | None, str], Row]
"""The first row to label each section, or with None the slide, for each finding."""


def survey_table(
    path: Path, findings: Sequence[str], mapping: Sequence[str], mpp: float | None
) -> tuple[Cohort, list[Problem]]:
    """The slides whose files could be read, and every problem that needs no look at tissue."""
    try:
        table = read_table(path, ["slide", "patient"]).rename(columns=str.casefold)
    except TableError as error:
        raise CohortError(str(error)) from error
    asked = label_columns(table, findings, mapping)
    columns = {finding: reader for finding, reader in asked.items() if reader.column in table}
    problems = [
        Problem(f"no column is named {reader.column!r}, only {', '.join(table)}. Check the name.")
        for finding, reader in asked.items()
        if finding not in columns
    ]
    rows = read_rows(table, path.parent, columns)
    _match_spellings(rows)
    slides = list(_slides(rows, mpp))
    problems += [problem for row in rows for problem in row.problems]
    used = {*RESERVED, *(reader.column for reader in columns.values())}
    negatives = {finding: reader.negative for finding, reader in columns.items() if reader.negative}
    unread = tuple(name for name in table if name not in used)
    return Cohort(path, list(findings or columns), slides, negatives, unread), problems


def _match_spellings(rows: list[Row]) -> None:
    """`Ileum` and `ileum` are one site. Whether `P1` and `p1` are one patient is not ours to say."""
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


def _slides(rows: list[Row], mpp: float | None) -> Iterator[CohortSlide]:
    """Files with the same content are one slide, whatever their names."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.file.fingerprint if row.file else row.name or row.number].append(row)
    for group in groups.values():
        first, details, said = group[0], _agreed_details(group), _agreed_labels(group)
        if file := first.file:
            if scale := float(details.get("mpp", 0)) or mpp or file.mpp:
                yield _slide(first.name, file, scale, details, said)
            else:
                first.object(f"{first.name}: its µm/px is unknown. Give it in mpp, or with --mpp.")


def _slide(
    name: str, file: File, mpp: float, details: dict[str, str], said: Statements
) -> CohortSlide:
    labels = [(section, f, row.labels[f], row.number) for (section, f), row in said.items()]
    patient, site, hospital, glass = (details.get(key, "") for key in DETAILS)
    return CohortSlide(
        *(name, file.path, file.fingerprint, mpp, patient, site, hospital, glass),
        kind="patch" if details["kind"] == "patch" else "slide",
        synthetic=file.synthetic,
        labels={finding: value for section, finding, value, _ in labels if not section},
        section_labels=tuple(
            SectionLabel(f, n, value, row=row) for n, f, value, row in labels if n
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
