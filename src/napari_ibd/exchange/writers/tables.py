"""A study's patches, sections, calls and ratings as CSV."""

from pathlib import Path

import pandas as pd

from napari_ibd.core.spreadsheet import write_csv
from napari_ibd.core.values import Progress
from napari_ibd.exchange.writers.order import Order
from napari_ibd.inference.aggregation import NOT_ASSESSED
from napari_ibd.study import tables


def write(order: Order) -> list[Path]:
    study, slides = order.study, list[dict[str, pd.DataFrame]]()
    total = len(study.results.analysed())
    for slide in tables.result_tables(study):
        slides.append(slide)
        order.progress(Progress("Exporting", len(slides), total))
    found = {
        name: _joined([slide[name] for slide in slides])
        for name in ("sections", "fragments", "patches")
    }
    found |= {
        "slides": tables.slide_calls(study, found["sections"]),
        "patients": tables.patient_calls(study, found["sections"]),
        "ratings": tables.ratings_table(study),
    }
    files = {order.out / f"{name}.csv": table for name, table in found.items()}
    for path, table in files.items():
        write_csv(table, path)
    return list(files)


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Slides may have met different models; a finding that one lacks is not assessed there."""
    filled = [part for part in parts if len(part)] or parts or [pd.DataFrame(columns=tables.OWNERS)]
    table = pd.concat(filled, ignore_index=True)
    return table.fillna(dict.fromkeys(table.filter(regex="_call$"), NOT_ASSESSED))
