"""Copying columns from a label sheet into a cohort table."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

import pandas as pd

from napari_ibd.core.errors import CohortError
from napari_ibd.core.tables import read_table
from napari_ibd.core.words import counted
from napari_ibd.slides import folders
from napari_ibd.study.cohort import images
from napari_ibd.study.cohort.problems import Problem, refuse

_KEY = " key"
"""No column of a table has this name, as names are trimmed."""


def join(
    table: pd.DataFrame, path: Path, match: Sequence[str], take: Sequence[str], sheet: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """The table with the columns taken, and notes on what found no partner.

    Entries read `ours=theirs`, or are one name for both. Taking `section` gives a row for each.
    """
    keys, taken = _pairs(match), _pairs(take)
    if not keys or not taken:
        raise CohortError(
            f"{path}: name the columns to join by with --match, and to copy with --take."
        )
    if unknown := [name for name in keys if name not in table]:
        raise CohortError(f"Cannot match by {unknown[0]!r}: the table has only {', '.join(table)}.")
    if clash := [name for name in taken if name in table and table[name].any()]:
        raise CohortError(f"The table has {clash[0]!r} already. Take it under another name.")
    source = read_table(
        path, dict.fromkeys([*keys.values(), *taken.values()]), sheet, error=CohortError
    )
    ours, theirs = _keys(table, source, keys)
    labels = pd.DataFrame({name: source[column] for name, column in taken.items()} | {_KEY: theirs})
    labels = labels[labels[_KEY] != ""].drop_duplicates()
    refuse(path, list(_contradictions(labels[labels[_KEY].isin(ours)])))
    if not ours.isin(labels[_KEY]).any():
        raise CohortError(f"{path}: no row matches the table's {', '.join(keys)}. Check --match.")
    joined = table.drop(columns=list(taken), errors="ignore").assign(**{_KEY: ours})
    joined = joined.merge(labels, "left", _KEY)[list(dict.fromkeys([*table, *taken]))]
    return joined.fillna(""), list(_unmatched(path, table["slide"], ours, labels[_KEY]))


def _pairs(entries: Sequence[str]) -> dict[str, str]:
    parts = (entry.casefold().partition("=") for entry in entries)
    return {ours.strip(): (theirs or ours).strip() for ours, _, theirs in parts}


def _keys(table: pd.DataFrame, source: pd.DataFrame, keys: dict[str, str]) -> list[pd.Series]:
    """For each side, the text that its rows are matched by; "" where a part is missing."""
    columns = [_comparable(name, table[name], source[column]) for name, column in keys.items()]
    return [
        pd.concat(side, axis=1).agg(lambda cells: "\n".join(cells) if all(cells) else "", axis=1)
        for side in zip(*columns, strict=True)
    ]


def _comparable(name: str, *sides: pd.Series) -> list[pd.Series]:
    """Forgive folders, suffixes and the zeros that Excel drops, unless those tell rows apart."""
    cells = [side.str.casefold().str.replace("\\", "/") for side in sides]
    for simplify in (_no_suffix, _no_folder, _no_zeros) if name == "slide" else (_no_zeros,):
        simpler = [side.map(simplify) for side in cells]
        if all(a.nunique() == b.nunique() for a, b in zip(cells, simpler, strict=True)):
            cells = simpler
    return cells


def _no_suffix(cell: str) -> str:
    suffix = PureWindowsPath(cell).suffix
    return cell.removesuffix(suffix) if suffix in folders.SUFFIXES | images.SUFFIXES else cell


def _no_folder(cell: str) -> str:
    return cell.rpartition("/")[2]


def _no_zeros(cell: str) -> str:
    return re.sub(r"^0+(?=\d+$)", "", cell)


def _contradictions(labels: pd.DataFrame) -> Iterator[Problem]:
    for _, rows in labels.groupby([_KEY, "section"] if "section" in labels else _KEY):
        for row in rows.index[1:]:
            text = f"matches the same slides as row {rows.index[0]}, but says otherwise."
            yield Problem(f"{text} Correct one, or match by more columns.", row)


def _unmatched(path: Path, slides: pd.Series, ours: pd.Series, theirs: pd.Series) -> Iterator[str]:
    if bare := list(slides[~ours.isin(theirs)]):
        yield f"{path.name} has no row for {counted(len(bare), 'file')}, such as {bare[0]}."
    if spare := list(theirs.index[~theirs.isin(ours)]):
        yield f"{path.name} has {counted(len(spare), 'row')} for no file, such as row {spare[0]}."
