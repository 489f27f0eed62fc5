"""The rows of a ratings table as ratings of a study's slides, sections and patches."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import shapely

from napari_ibd.core.errors import IbdError
from napari_ibd.evaluation.agreement import MISSING
from napari_ibd.exchange.intake.classes import AS_WORDS, Classes, Skipped, answer_for
from napari_ibd.exchange.intake.drawings import placed
from napari_ibd.exchange.intake.receipt import Receipt, listed
from napari_ibd.exchange.names import Names
from napari_ibd.exchange.ratings_table import (
    NO_RATERS,
    NOTES,
    PATCH,
    PLACES,
    category,
    check_spelling,
)
from napari_ibd.exchange.shapes import FARTHEST, tidy
from napari_ibd.study.cohort.labels import KNOWN, YES_OR_NO
from napari_ibd.study.cohort.sections import Outlines
from napari_ibd.study.journal import stamp
from napari_ibd.study.ratings import ARTIFACT, Rating, Target
from napari_ibd.study.register import Entry

COLUMNS = {*NO_RATERS, *PLACES, "rater", "value", "scope"}

type Cells = dict[str, str]


def table_ratings(
    table: pd.DataFrame, names: Names, classes: Classes, rater: str | None, receipt: Receipt
) -> list[Rating]:
    """A cell that cannot be understood stops it all. A row of another slide is only left out."""
    path, outlines = receipt.path, cache(names.study.outlines)
    table = table.assign(rater=table["rater"].replace("", rater or ""))
    exported = "scope" in table  # Then its spellings are meant, and its numbers are grades.
    if not exported:
        check_spelling(path, table["rater"])
        check_spelling(path, table["finding"].str.casefold())
    if not any(table["finding"]) and set(table["rater"].str.casefold()) & set(KNOWN):
        raise IbdError(f"{path}: its columns are findings, as a cohort's are. Use `cohort` on it.")
    made: dict[tuple[str, str], Rating] = {}
    strangers = []
    for number, cells in zip(table.index, table.to_dict("records"), strict=True):
        try:
            if not (entry := names.find(name := cells.get("slide") or cells["item"])):
                strangers.append(name)
                raise Skipped("naming no one slide of the study")
            rating = _target(entry, cells, outlines).rating(**_answer(cells, classes))
            if made.setdefault((rating.slide, rating.key), rating).value != rating.value:
                raise IbdError(f"{rating.rater} answered otherwise above. Remove one answer.")
        except Skipped as cause:
            receipt.skipped[str(cause)] += 1
        except IbdError as error:
            raise type(error)(f"{path}, row {number}: {error}") from error
    if strangers:
        receipt.remarks.append(f"To add first: {listed(map(repr, dict.fromkeys(strangers)))}.")
    if unread := [name for name in table if name not in COLUMNS and any(table[name])]:
        receipt.remarks.append(f"Columns not used: {listed(map(repr, unread))}.")
    return list(made.values()) if exported else _ones_as_yes(list(made.values()))


def _target(entry: Entry, cells: Cells, outlines: Callable[[Entry], Outlines]) -> Target:
    if cells.get("polygon"):
        return placed(entry, _polygon(cells["polygon"]), cells.get("scope") or "patch")
    if any(map(cells.get, PATCH)):
        x, y, size = (_whole(cells, key) for key in PATCH)
        return placed(entry, shapely.box(x, y, x + max(size, 0), y + size), "patch")
    if not cells.get("section"):
        return Target(entry.fingerprint, entry.box, "slide")
    if not 1 <= (section := _whole(cells, "section")) <= len(outlines(entry)):
        raise Skipped(f"of section {section} of {entry.name}, which has {len(outlines(entry))}")
    return Target(entry.fingerprint, outlines(entry)[section - 1], "section")


def _polygon(text: str) -> shapely.Geometry:
    flat = re.fullmatch(r"(MULTI)?POLYGON[-+\d\s.,()e]+", text)
    with np.errstate(over="ignore"):
        shape = shapely.from_wkt(text, on_invalid="ignore") if flat else None
    if shape is None or not (abs(shapely.get_coordinates(shape)) < FARTHEST).all():
        raise IbdError("polygon is no whole polygon. Import the table as it was exported.")
    return tidy(shape)


def _whole(cells: Cells, key: str) -> int:
    if not isinstance(number := category(cells.get(key, "")), int):
        raise IbdError(f"{key} is {cells.get(key, '')[:40]!r}. Give a whole number.")
    return number


def _answer(cells: Cells, classes: Classes) -> dict[str, Any]:
    value = category(cells["value"])
    if value == MISSING:
        raise Skipped("with no answer")
    if not isinstance(value, int) and value not in ("yes", "no", "unsure"):
        raise IbdError(f"{cells['value'][:40]!r} is no answer. Write yes, no, unsure or a grade.")
    if not cells["rater"]:
        raise IbdError("names no rater. Fill it in, or give one with --rater.")
    finding, meant = classes.finding(cells["finding"])
    answer: dict[str, Any] = {
        "finding": finding,
        "value": answer_for(finding, meant, value),
        "note": next(filter(None, map(cells.get, NOTES)), ""),
        "seconds": cells.get("seconds", "").replace(",", ".") or None,
    }
    answer |= {key: cells.get(key, "") for key in ("rater", "round", "showing")}
    for key in ("blind", "wrong_reason"):
        if text := cells.get(key):
            answer[key] = YES_OR_NO.get(text.casefold(), text)
    if text := cells.get("time"):
        answer["time"] = _time(text)
    return answer


def _time(text: str) -> str:
    """It decides which of two answers is the later, so it is never guessed."""
    try:
        return stamp(datetime.fromisoformat(text))
    except (ValueError, OverflowError, OSError) as error:  # Windows has no local time before 1970.
        raise IbdError(
            f"time is {text[:40]!r}. Write it as 2026-01-31 14:30, or remove the column."
        ) from error


def _ones_as_yes(made: list[Rating]) -> list[Rating]:
    """1 and 0 are grades, except for a finding that has no others and is known to be yes or no."""
    binary = {*KNOWN, ARTIFACT} | {r.finding for r in made if r.value in ("yes", "no")}
    binary -= {r.finding for r in made if r.value not in (0, 1, "yes", "no", "unsure")}
    return [
        r.model_copy(update={"value": AS_WORDS.get(r.value, r.value)}) if r.finding in binary else r
        for r in made
    ]
