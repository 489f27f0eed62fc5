"""Patches' probabilities in the table that WSInfer writes."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from napari_ibd.core.spreadsheet import write_csv
from napari_ibd.exchange.readers.wsinfer import BOX, PREFIX
from napari_ibd.exchange.writers.order import Order
from napari_ibd.inference.aggregation import probability


def write(order: Order) -> Iterator[Path]:
    for entry, result in order.results(tables_only=True):
        for scores in filter(lambda scores: scores.findings, result.scores):
            kept, size = scores.patches.kept, scores.patches.grid.size
            x, y = scores.patches.table[["x", "y"]].to_numpy()[kept].T
            columns = dict(zip(BOX, [x, y, size, size], strict=True)) | {
                PREFIX + finding.name: probability(result.logits(finding.name)[kept])
                for finding in scores.findings
            }
            path = order.folder(scores) / "model-outputs-csv" / f"{order.stems[entry]}.csv"
            write_csv(pd.DataFrame(columns).dropna(), path)
            yield path
