"""Each row of a cohort table on its own: its cells, and the file that it names."""

import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from napari_ibd.core.errors import CohortError, IbdError
from napari_ibd.slides.folders import is_slide
from napari_ibd.slides.slide import BELIEVABLE_MPP, open_slide
from napari_ibd.slides.source import fingerprint
from napari_ibd.study.cohort import images
from napari_ibd.study.cohort.cohort import DETAILS
from napari_ibd.study.cohort.labels import LabelColumn


@dataclass(frozen=True)
class File:
    path: Path
    fingerprint: str
    mpp: float | None
    """Its own."""
    synthetic: bool


@dataclass
class Row:
    """What could be read of a row. The rest is in `problems`."""

    number: int
    name: str
    details: dict[str, str]
    """As text: the patient, site, hospital, glass, kind and mpp, where given."""
    section: int | None = None
    labels: dict[str, bool] = field(default_factory=dict)
    file: File | None = None
    problems: list[str] = field(default_factory=list)

    def object(self, text: str) -> None:
        self.problems.append(text)

    def attempt[**P, T](self, read: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        try:
            return read(*args, **kwargs)
        except IbdError as error:
            self.object(str(error))
            return None


def read_rows(table: pd.DataFrame, folder: Path, columns: Mapping[str, LabelColumn]) -> list[Row]:
    rows = [_read_cells(number, cells, columns) for number, cells in table.to_dict("index").items()]
    look = cache(inspect)

    def find_file(row: Row) -> None:
        if kind := row.details.get("kind"):
            row.file = row.attempt(lambda: look(_locate(folder, row.name), kind))

    # Most of the time goes to waiting for drives and to hashing, which threads share.
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(find_file, rows))
    return rows


def inspect(path: Path, kind: str) -> File:
    if kind == "patch":
        synthetic = images.is_synthetic(path)
        return File(path, fingerprint(path), None, synthetic)
    if images.is_too_small_for_a_slide(path):
        raise CohortError(f"{path}: not a slide. For a ready-cut image, set kind to patch.")
    slide = open_slide(path)
    return File(path, slide.fingerprint, slide.mpp, slide.synthetic)


def _read_cells(number: int, cells: dict[str, str], columns: Mapping[str, LabelColumn]) -> Row:
    row = Row(
        number, cells["slide"], {k: " ".join(cells[k].split()) for k in DETAILS if cells.get(k)}
    )
    # A spreadsheet's error or unworked formula would make one patient of many.
    if not cells["patient"] or re.fullmatch(r"#N/A|#[A-Z/0]+[!?]|=.*", cells["patient"]):
        row.object(f"{row.name or 'this row'} has no patient. Fill it in on every row.")
    for key, read in (("kind", _kind), ("mpp", _mpp)):
        if text := row.attempt(read, cells.get(key, "")):
            row.details[key] = text
    if row.details.get("kind") != "patch":
        row.section = row.attempt(_section, cells.get("section", ""))
    for finding, reader in columns.items():
        if (value := row.attempt(reader.read, cells[reader.column])) is not None:
            row.labels[finding] = value
    return row


def _kind(cell: str) -> str:
    if cell.casefold() not in ("", "slide", "patch"):
        raise CohortError(f"kind is {cell!r}. Write slide or patch.")
    return cell.casefold() or "slide"


def _mpp(cell: str) -> str:
    """A comma can only be a decimal one, as no believable µm/px has thousands."""
    low, high = BELIEVABLE_MPP
    number = cell.replace(",", ".")
    if cell and not (
        re.fullmatch(r"\+?\d*\.?\d+([eE][-+]?\d+)?", number) and low <= float(number) <= high
    ):
        raise CohortError(f"mpp is {cell!r}. Give the µm/px as a number from {low} to {high:g}.")
    return cell and str(float(number))


def _section(cell: str) -> int | None:
    whole = re.fullmatch(r"0*([1-9]\d{0,5})([.,]0+)?", cell)
    if cell and not whole:
        raise CohortError(f"section is {cell!r}. Give one number from 1, or leave it empty.")
    return int(whole[1]) if whole else None


def _locate(folder: Path, name: str) -> Path:
    """Tables travel between Windows and Macs, which spell folders and accents their own ways."""
    if not name:
        raise CohortError("no slide is named. Give its path, or remove the row.")
    portable = name.replace("\\", "/")
    for spelling in (portable, normalize("NFD", portable)):
        if (path := folder / spelling).is_file() or (path.is_dir() and is_slide(path)):
            return path.resolve()
    raise CohortError(f"{name}: no such file. Give its path from the table's folder.")
