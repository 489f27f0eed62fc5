"""Reading a table as people save it: CSV or Excel, with titles, blank rows and any separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from unicodedata import normalize

import pandas as pd
from charset_normalizer import from_bytes

from napari_ibd.core.errors import IbdError, in_brief
from napari_ibd.core.spreadsheet import FORMULA_STARTS
from napari_ibd.core.values import AnyPath

WORKBOOKS = {".xlsx", ".xlsm"}
UNREADABLE = {".xls", ".ods", ".numbers"}
SUFFIXES = {".csv", ".tsv", ".txt", *WORKBOOKS, *UNREADABLE}
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""Those that Excel writes. A short table holds too little text to tell more of them apart."""
LARGEST_MB = 100
csv.field_size_limit(LARGEST_MB * 2**20)  # A cell can hold a drawn outline.

type Rows = list[list[str]]


def is_table(path: AnyPath) -> bool:
    """By its name alone."""
    return Path(path).suffix.lower() in SUFFIXES


def as_text(content: bytes) -> str:
    return str(from_bytes(content, cp_isolation=ENCODINGS, threshold=9).best() or "")


def read_table(
    path: Path,
    columns: Collection[str] = (),
    sheet: str | None = None,
    *,
    error: type[IbdError] = IbdError,
) -> pd.DataFrame:
    """Every cell as trimmed text, "" where empty, by the row number that a spreadsheet shows.

    The header is the first row that has all `columns`, in any case; they come back spelled as
    asked for. With none, it is the first row that is as full as the rows below it.
    """
    try:
        return _frame(path, _rows(path, columns, sheet), columns)
    except OSError as cause:
        raise error(f"{path}: {cause.strerror}. Check the path to the table.") from cause
    except IbdError as cause:
        raise error(str(cause)) from cause


def _rows(path: Path, columns: Collection[str], sheet: str | None) -> Rows:
    if path.stat().st_size > LARGEST_MB * 2**20 or path.suffix.lower() in UNREADABLE:
        raise IbdError(f"{path}: not a CSV or .xlsx table under {LARGEST_MB} MB. Save it as one.")
    if path.suffix.lower() in WORKBOOKS:
        return _worksheet(path, columns, sheet)
    return _text_rows(path, columns)


def _text_rows(path: Path, columns: Collection[str]) -> Rows:
    # A first line "sep=;" is a hint to Excel, which shows it as no row.
    text = re.sub(r"\Asep=.\r?\n", "", as_text(path.read_bytes()))
    readings = [_split(text, separator) for separator in ",;\t|"]
    rows, error = max(readings, key=lambda reading: _fit(reading[0], columns))
    if error:
        raise IbdError(f"{path}, row {len(rows) + 1}: {error}. Check its quotation marks.")
    return rows


def _split(text: str, separator: str) -> tuple[Rows, str]:
    """The rows up to the first that cannot be read, and what was wrong with that one."""
    rows: Rows = []
    lines = io.StringIO(text, newline="")
    try:
        rows.extend(
            [_tidy(cell) for cell in row]
            for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        )
    except csv.Error as error:
        return rows, in_brief(error)
    return rows, ""


def _worksheet(path: Path, columns: Collection[str], wanted: str | None) -> Rows:
    from napari_ibd.core.workbook import read_sheets

    every = {name: [list(map(_tidy, row)) for row in rows] for name, rows in read_sheets(path)}
    sheets = {name: rows for name, rows in every.items() if any(map(any, rows))}
    if wanted is not None and wanted not in sheets:
        raise IbdError(f"{path}: has no sheet {wanted!r}. Choose from {', '.join(sheets)}.")
    fitting = [name for name, rows in sheets.items() if _fit(rows, columns)[0] == len(columns)]
    if wanted is None and len(fitting) > 1:
        raise IbdError(
            f"{path}: the table could be on any of the sheets {', '.join(fitting)}. "
            "Save the right one as a file of its own."
        )
    best = max(sheets.values(), key=lambda rows: _fit(rows, columns), default=[])
    return best if wanted is None else sheets[wanted]


def _tidy(cell: str) -> str:
    cell = normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ").strip().strip("\ufeff\u200b")
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def _fit(rows: Rows, columns: Collection[str]) -> tuple[int, int]:
    """How many of `columns` the header has, and how many cells lie in rows as wide as it."""
    header = rows[_header(rows, columns)] if rows else []
    return _among(header, columns), sum(_filled(r) for r in rows if len(r) == len(header) > 1)


def _header(rows: Rows, columns: Collection[str]) -> int:
    found = [_among(row, columns) for row in rows[:100]]
    if any(found):
        return found.index(max(found))
    filled = [_filled(row) for row in rows]
    [(usual, _)] = Counter(filter(None, filled)).most_common(1) or [(0, 0)]
    return next(index for index, count in enumerate(filled) if count >= usual)


def _among(row: list[str], columns: Collection[str]) -> int:
    return len(set(map(_plain, row)) & set(map(_plain, columns)))


def _plain(name: str) -> str:
    """A column's name, whatever its case and wherever its lines break."""
    return " ".join(name.casefold().split())


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _frame(path: Path, rows: Rows, columns: Collection[str]) -> pd.DataFrame:
    if not any(map(any, rows)):
        raise IbdError(f"{path}: holds no table. Save it as CSV (UTF-8) or .xlsx.")
    start = _header(rows, columns)
    spelling = {_plain(name): name for name in columns}
    header = [spelling.get(_plain(name), name) for name in rows[start]]
    _check_header(f"{path}, row {start + 1}", header, columns)
    below = enumerate(rows[start + 1 :], start + 2)
    body = {number: row for number, row in below if any(row) and row != rows[start]}
    for number, row in body.items():
        if any(row[len(header) :]):
            raise IbdError(
                f"{path}, row {number}: has more cells than the header. "
                "Name every column, and put quotation marks around a cell with a comma in it."
            )
    cells = [(row + [""] * len(header))[: len(header)] for row in body.values()]
    return pd.DataFrame(cells, list(body), header, dtype=str).drop(columns="", errors="ignore")


def _check_header(place: str, header: list[str], columns: Collection[str]) -> None:
    names = list(filter(None, header))
    if missing := [name for name in columns if name not in names]:
        raise IbdError(
            f"{place}: no column is named {' or '.join(map(repr, missing))}, "
            f"only {repr(', '.join(names))[:300]}. Rename or add it."
        )
    [(name, count)] = Counter(map(_plain, names)).most_common(1)
    if count > 1:
        raise IbdError(f"{place}: {count} columns are named {name!r}. Rename or remove one.")
