"""A plain table of ratings: a row an answer, or a row an item and a column a rater."""

import re
from pathlib import Path

import pandas as pd

from napari_ibd.core.errors import IbdError
from napari_ibd.core.tables import read_table
from napari_ibd.evaluation.agreement import COLUMNS, MISSING, UNSURE, Category, Scale
from napari_ibd.study.cohort.cohort import DETAILS
from napari_ibd.study.cohort.labels import YES_OR_NO

UNNAMED = "rating"
"""The finding of a table that names none."""
IDS = ("item", "slide", "section")
PATCH = ("x", "y", "size")
PLACES = ("slide", "section", *PATCH, "polygon")
NOTES = ("note", "notes", "comment", "comments", "remark", "remarks")
FACTS = ("time", "blind", "seconds", "round", "showing", "wrong_reason")
NO_RATERS = (*IDS, *DETAILS, *NOTES, *FACTS, "finding")
FOOTERS = r"(?i)(total|sum|mean|average)s?:?"
WORDS = {
    **{word: "yes" if yes else "no" for word, yes in YES_OR_NO.items()},
    **dict.fromkeys(("unsure", "uncertain", "?"), UNSURE),
    **dict.fromkeys(("na", "n/a", "#n/a", "nan", "null", "missing", ".", "-", "–"), MISSING),
}


def read_rows(path: Path, fewest_raters: int = 2) -> pd.DataFrame:
    """A row for each answer, as text: `item`, `rater`, `finding`, `value` and any other columns."""
    table = read_table(path)
    named = set(map(str.casefold, table.columns))
    if "rater" in named or ("value" in named and fewest_raters < 2):
        key = "slide" if "slide" in named and "item" not in named else "item"
        table = read_table(path, [key, "value"]).rename(columns=str.casefold)
        table = table if key == "item" else table.assign(item=_items(table.filter(PLACES)))
    else:
        table = _by_answer(path, table, fewest_raters)
    return table.assign(**{name: "" for name in ("rater", "finding") if name not in table})


def read_answers(path: Path, scale: Scale = ()) -> pd.DataFrame:
    """As `compare` takes them. With a `scale`, a finding's values may be of mixed kinds."""
    table = read_rows(path)
    table = table.assign(
        finding=table["finding"].str.casefold() if any(table["finding"]) else UNNAMED,
        value=pd.Series(map(category, table["value"]), table.index, object),
        patient=_patients(path, table),
        sampling="",
    )
    _check_keys(path, table)
    for key in ("rater", "finding"):
        check_spelling(path, table[key])
    findings = [_alike(path, rows, scale) for _, rows in table.groupby("finding", sort=False)]
    return pd.concat(findings or [table])[COLUMNS].reset_index(drop=True)


def category(cell: str) -> Category:
    """One spelling for each answer: a whole number, yes, no, unsure, missing or another word."""
    if whole := re.fullmatch(r"([-+]?\d{1,9})([.,]0{1,2})?", cell := cell.strip().casefold()):
        return int(whole[1])
    return WORDS.get(cell, re.sub(r"(?<=\d),(?=\d)", ".", cell))


def _by_answer(path: Path, table: pd.DataFrame, fewest_raters: int) -> pd.DataFrame:
    first, *others = table.columns
    if {"yes", "no"} & set(map(category, table[first])):  # A rater's column, so the ids come later.
        first = next((name for name in others if name.casefold() in IDS[:2]), first)
    table = table[~table[first].str.fullmatch(FOOTERS)]
    # Without a size, X and Y are as likely to be raters.
    patch = PATCH if set(PATCH) <= set(map(str.casefold, others)) else ()
    known = [*NO_RATERS, *patch]
    raters = [name for name in table.columns.drop(first) if name.casefold() not in known]
    if len(raters) < fewest_raters:
        raise IbdError(
            f"{path}: not a ratings table. Give it the columns item, rater, finding and value, "
            "or an id column first and then a column for each rater."
        )
    numbered = raters == [str(n + 1) for n in range(len(raters))] and not re.search(r"\d", first)
    if not numbered and table[raters].isin(raters).any(axis=None):
        raise IbdError(f"{path}: the row of {first!r} is no header. Name every column above it.")
    rest = table.drop(columns=raters).rename(columns=str.casefold)
    ids = rest.filter(list(dict.fromkeys([first.casefold(), *IDS, *patch])))
    if "slide" not in rest:
        rest = rest.filter(known).assign(slide=ids.iloc[:, 0])
    rest = rest.assign(item=_items(ids))
    return pd.concat(rest.assign(rater=name, value=table[name]) for name in raters)


def _items(ids: pd.DataFrame) -> list[str]:
    return [" / ".join(filter(None, cells)) for cells in ids.to_numpy()]


def _patients(path: Path, table: pd.DataFrame) -> list[str]:
    """An item of no known patient stands alone."""
    named = table[table["patient"] != ""] if "patient" in table else table.assign(patient="")[:0]
    owners = named.drop_duplicates(["item", "patient"])
    if len(odd := owners[owners.duplicated("item")]):
        raise IbdError(
            f"{path}, row {odd.index[0]}: {odd['item'].iloc[0]!r} has a second patient. "
            "Give each item an id of its own."
        )
    known = dict(zip(owners["item"], "patient " + owners["patient"], strict=True))
    return [known.get(item, f"item {item}") for item in table["item"]]


def _check_keys(path: Path, table: pd.DataFrame) -> None:
    for key in ("item", "rater", "finding"):
        if len(odd := table[table[key] == ""]):
            raise IbdError(f"{path}, row {odd.index[0]}: names no {key}. Fill it in, or remove it.")
    keys = table.filter(["item", "rater", "finding", "showing"])
    if len(odd := table[keys.duplicated().to_numpy()]):
        raise IbdError(
            f"{path}, row {odd.index[0]}: {odd['rater'].iloc[0]} rates {odd['item'].iloc[0]!r} a "
            "second time. Remove one answer, or number repeats in a column named showing."
        )


def check_spelling(path: Path, column: pd.Series) -> None:
    """One rater under two spellings would pass for two who each skipped some items."""
    names = column.drop_duplicates()
    bare = names.str.normalize("NFKC").str.casefold().str.replace(r"[\s.,_-]", "", regex=True)
    if len(odd := names[bare.duplicated().to_numpy()]):
        raise IbdError(
            f"{path}, row {odd.index[0]}: the {column.name} {odd.iloc[0]!r} is spelled otherwise "
            "above. Spell it one way."
        )


def _alike(path: Path, rows: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """A slip of the keyboard must not pass for a category, and so for a disagreement."""
    sure = rows[~rows["value"].isin([UNSURE, MISSING])]
    values = sure["value"]
    if set(values) <= {"yes", "no", 0, 1} and set(values) & {"yes", "no"}:
        return rows.assign(value=rows["value"].replace({1: "yes", 0: "no"}))
    kinds = values.map(lambda value: f"{type(value)} {value in ('yes', 'no')}")
    if len(odd := sure[~values.isin(scale) if scale else kinds != kinds.mode().max()]):
        raise IbdError(
            f"{path}, row {odd.index[0]}: {str(odd['value'].iloc[0])!r} "
            f"of the rater {odd['rater'].iloc[0]} is "
            f"{'not on the scale' if scale else 'unlike the other answers'}. "
            "Correct it, or list all values in order with --scale."
        )
    return rows
