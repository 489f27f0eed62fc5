"""The sheets of an Excel workbook, with each cell as the text that it shows."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils import get_column_letter

from napari_ibd.core.errors import IbdError, in_brief

MOST_CELLS, MOST_MB = 10_000_000, 200


def read_sheets(path: Path) -> Iterator[tuple[str, list[list[str]]]]:
    """The name and rows of each visible sheet."""
    try:
        # Excel's styles and extensions, which openpyxl warns of, do not touch the values.
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            if sum(part.file_size for part in ZipFile(file).infolist()) > MOST_MB * 2**20:
                raise IbdError(f"{path}: over {MOST_MB} MB unpacked. Save the table alone, as CSV.")
            values, typed = (load_workbook(file, data_only=flag) for flag in (True, False))
    except OSError, IbdError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise IbdError(
            f"{path}: not a workbook, or locked by a password ({in_brief(error)}). "
            "Save it again as .xlsx or CSV."
        ) from error
    for sheet in values.worksheets:
        if sheet.sheet_state == "visible":
            yield sheet.title, _rows(path, sheet, typed[sheet.title])


def _rows(path: Path, sheet: Any, typed: Any) -> list[list[str]]:
    # The public `rows` would make every cell up to the last with a style, often a million rows on.
    filled = {place: cell for place, cell in typed._cells.items() if cell.value is not None}
    height, width = (max((place[axis] for place in filled), default=0) for axis in (0, 1))
    if height * width > MOST_CELLS:
        raise IbdError(
            f"{path}: its sheet {sheet.title!r} reaches to {get_column_letter(width)}{height}, "
            f"over {MOST_CELLS:,} cells. Delete what lies outside the table."
        )
    rows = [[""] * width for _ in range(height)]
    for (row, column), cell in filled.items():
        rows[row - 1][column - 1] = _shown(sheet.cell(row, column), cell)
    # A merged cell stands for each row that it spans, as a patient does for their slides.
    for merged in sheet.merged_cells.ranges:
        if (merged.min_row, merged.min_col) in filled:
            for below in rows[merged.min_row : merged.max_row]:
                below[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return rows


def _shown(cell: Any, typed: Any) -> str:
    """A formula that was never calculated comes as it was typed, so as not to pass for empty."""
    value = cell.value
    if value is None:
        return str(typed.value) if cell.data_type == "n" else ""
    if type(value) in (int, float) and value == int(value):
        padded = re.fullmatch("0+", cell.number_format)
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    return str(value)
