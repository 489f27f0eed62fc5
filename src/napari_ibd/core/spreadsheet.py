"""Writing a table that a spreadsheet opens as it was meant."""

from pathlib import Path
from typing import Any

import pandas as pd

from napari_ibd.core.files import whole

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    text_columns = table.select_dtypes(exclude=["number", "bool"])
    table = table.assign(**{name: table[name].map(_as_text) for name in text_columns})
    text = table.rename(columns=_as_text).to_csv(index=False, lineterminator="\r\n")
    with whole(path) as draft:
        # Excel needs the byte-order mark to read accents, and other programs trip over it.
        draft.write_text(text, "utf-8" if text.isascii() else "utf-8-sig", newline="")


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
