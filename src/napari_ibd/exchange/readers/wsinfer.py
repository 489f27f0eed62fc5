"""WSInfer's table of patches and their probabilities."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from napari_ibd.core.errors import IbdError
from napari_ibd.core.tables import read_table
from napari_ibd.core.values import Array
from napari_ibd.exchange.readers.contents import Contents, Tiles
from napari_ibd.exchange.shapes import FARTHEST

BOX = ["minx", "miny", "width", "height"]
PREFIX = "prob_"
MOST_CLASSES = 100


def read(path: Path) -> Contents:
    table = read_table(path, BOX)
    classes = [name for name in table if name.casefold().startswith(PREFIX)]
    check_count(path, classes)
    boxes = _numbers(path, table[BOX], r"-?\d+([.,]0{1,2})?", "whole number").to_numpy(copy=True)
    boxes[:, 2:] += boxes[:, :2]
    probabilities = _numbers(path, table[classes], r"([-+]?\d*[.,]?\d+(e[-+]?\d+)?)?", "number")
    return Contents(path, "WSInfer", tiles=tiles(path, boxes, probabilities))


def check_count(path: Path, classes: Collection[str]) -> None:
    if not 1 <= len(classes) <= MOST_CLASSES:
        raise IbdError(
            f"{path}: has probabilities for {len(classes)} classes. "
            f"Give 1 to {MOST_CLASSES}, each named {PREFIX}<class>."
        )


def tiles(path: Path, boxes: Array, probabilities: pd.DataFrame, *, cropped: bool = False) -> Tiles:
    sound = (boxes[:, 2:] > boxes[:, :2]).all(1) & (abs(boxes) < FARTHEST).all(1)
    if not sound.all():
        raise IbdError(f"{path}: patch {sound.argmin() + 1} has no size or place. Export it again.")
    if (odd := ((probabilities < 0) | (probabilities > 1)).to_numpy()).any():
        raise IbdError(
            f"{path}: patch {odd.any(1).argmax() + 1} has the probability "
            f"{probabilities.to_numpy()[odd][0]:g}. Give numbers from 0 to 1."
        )
    classes = [name if cropped else name[len(PREFIX) :] or name for name in probabilities]
    return Tiles(boxes, probabilities.set_axis(classes, axis=1), cropped)


def _numbers(path: Path, cells: pd.DataFrame, pattern: str, kind: str) -> pd.DataFrame:
    """A comma is a decimal one: a place has no fraction, and a probability no thousands."""
    for name, column in cells.items():
        if len(odd := column[~column.str.fullmatch(f"(?ai){pattern}")]):
            raise IbdError(
                f"{path}, row {odd.index[0]}: {name} is {odd.iloc[0][:40]!r}, which is no plain "
                f"{kind}. Import the file as WSInfer wrote it."
            )
    return cells.replace(",", ".", regex=True).replace("", "nan").astype(float)
