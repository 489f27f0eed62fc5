"""Drafting a cohort table from a folder's file names and a label sheet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pandas as pd

from napari_ibd.core.errors import CohortError
from napari_ibd.core.spreadsheet import write_csv
from napari_ibd.core.values import AnyPath
from napari_ibd.core.words import counted
from napari_ibd.slides.folders import slides_in
from napari_ibd.study.cohort import images
from napari_ibd.study.cohort.join import join
from napari_ibd.study.cohort.names import pattern_reader, read_choc
from napari_ibd.study.cohort.table import read_cohort_table
from napari_ibd.study.register import relative_path

READY_CUT = (
    "The images are taken as ready-cut patches, and resized to a model's input. "
    "If they show whole sections, empty the column kind."
)


@dataclass(frozen=True, eq=False)
class Draft:
    path: Path
    table: pd.DataFrame
    notes: list[str]
    """What the user should check or fill in, a sentence each."""


def draft_cohort(
    source: AnyPath,
    out: AnyPath | None = None,
    *,
    pattern: str | None = None,
    labels: AnyPath | None = None,
    match: Sequence[str] = (),
    take: Sequence[str] = (),
    sheet: str | None = None,
    mpp: float | None = None,
    overwrite: bool = False,
) -> Draft:
    """Write a table of a folder's slides, by default its `cohort.csv`.

    Cells come from file names, by a `pattern` such as `{patient}_{site}_*` or as the CHOC set
    lays them out. From the table `labels`, or its `sheet`, come the columns to `take`, in rows
    that `match`; both are lists of `ours=theirs`. To join a further sheet, give an earlier
    draft as the `source`.
    """
    source = Path(source)
    out = Path(out or (source / "cohort.csv" if source.is_dir() else source))
    _check_target(out, Path(labels) if labels else None, overwrite)
    if source.is_dir():
        folder, (table, notes) = source, _from_names(source, pattern)
    else:
        folder, table, notes = source.parent, read_cohort_table(source), []
    if labels:
        table, unmatched = join(table, Path(labels), match, take, sheet)
        notes += unmatched
    elif match or take or sheet:
        raise CohortError(f"{source}: there is no label sheet to join. Give it with --labels.")
    if mpp is not None:
        table["mpp"] = table["mpp"].replace("", str(mpp)) if "mpp" in table else str(mpp)
    table["slide"] = [_seen_from(out.parent, folder, name) for name in table["slide"]]
    write_csv(table, out)
    return Draft(out, table, [*notes, *_gaps(table)])


def _check_target(out: Path, labels: Path | None, overwrite: bool) -> None:
    if out.suffix.lower() != ".csv" or (labels and out.resolve() == labels.resolve()):
        raise CohortError(f"{out}: a draft needs a .csv file of its own. Name one with --out.")
    if out.exists() and not overwrite:
        raise CohortError(f"{out}: exists already. Name another with --out, or give --overwrite.")


def _from_names(folder: Path, pattern: str | None) -> tuple[pd.DataFrame, list[str]]:
    slides = [path for path in slides_in(folder) if path.suffix.lower() not in images.SUFFIXES]
    paths = [
        PurePosixPath(path.relative_to(folder).as_posix()) for path in slides or _images(folder)
    ]
    if not paths:
        raise CohortError(f"{folder}: this folder holds no slides or images. Check the path.")
    cells = list(map(pattern_reader(pattern) if pattern else read_choc, paths))
    if pattern and not any(cells):
        raise CohortError(f"{folder}: no name fits {pattern!r}. The first is {paths[0]}.")
    kind = {} if slides else {"kind": "patch"}
    rows = [{"slide": str(p), "patient": ""} | c | kind for p, c in zip(paths, cells, strict=True)]
    notes = [] if slides else [READY_CUT]
    if any(cells) and not pattern:
        notes.append("Names were read as in the CHOC set. Its site codes are inferred: check them.")
    if any(cells) and (odd := [path for path, own in zip(paths, cells, strict=True) if not own]):
        notes.append(f"{counted(len(odd), 'name')} did not fit, such as {odd[0]}.")
    return pd.DataFrame(rows).fillna(""), notes


def _images(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in images.SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _seen_from(home: Path, folder: Path, name: str) -> str:
    if home.resolve() == folder.resolve() or Path(name).is_absolute():
        return name
    path = folder.resolve() / name
    return relative_path(path, home.resolve()) or path.as_posix()


def _gaps(table: pd.DataFrame) -> Iterator[str]:
    if missing := int((table["patient"] == "").sum()):
        yield f"The patient is missing in {counted(missing, 'row')}: fill it in, or give --pattern."
