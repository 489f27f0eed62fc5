"""A study as files for other programs."""

from pathlib import Path

import pandas as pd

from napari_ibd.core.errors import IbdError
from napari_ibd.core.spreadsheet import write_csv
from napari_ibd.core.values import AnyPath
from napari_ibd.inference.aggregation import NOT_ASSESSED
from napari_ibd.study import tables
from napari_ibd.study.study import Study, open_study


def export(study: Study | AnyPath, out: AnyPath, format: str = "csv") -> list[Path]:
    """Write a study's tables into the folder `out`, and return the files."""
    if format != "csv":
        raise IbdError(f"There is no export format {format!r}. Use csv.")
    study = study if isinstance(study, Study) else open_study(study, create=False)
    files = {Path(out, f"{name}.csv"): table for name, table in _tables(study).items()}
    for path, table in files.items():
        write_csv(table, path)
    return list(files)


def _tables(study: Study) -> dict[str, pd.DataFrame]:
    slides = list(tables.result_tables(study))
    joined = {
        name: _joined([slide[name] for slide in slides])
        for name in ("sections", "fragments", "patches")
    }
    return joined | {
        "slides": tables.slide_calls(study, joined["sections"]),
        "patients": tables.patient_calls(study, joined["sections"]),
        "ratings": tables.ratings_table(study),
    }


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Slides may have met different models; a finding that one lacks is not assessed there."""
    filled = [part for part in parts if len(part)] or parts or [pd.DataFrame(columns=tables.OWNERS)]
    table = pd.concat(filled, ignore_index=True)
    return table.fillna(dict.fromkeys(table.filter(regex="_call$"), NOT_ASSESSED))
