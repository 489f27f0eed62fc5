"""Telling slides from other files and folders, without reading their pixels."""

import re
from collections.abc import Iterator
from pathlib import Path

from napari_ibd.slides import dicom_series
from napari_ibd.slides.dicom_series import is_dicom, series_in

SCANS = {
    *(".avs", ".bif", ".btf", ".czi", ".mrxs", ".ndpi", ".qptiff", ".scn"),
    *(".svs", ".svslide", ".tf2", ".tf8", ".tif", ".tiff", ".vms", ".vmu"),
}
PICTURES = {".jpeg", ".jpg", ".png"}
SUFFIXES = SCANS | PICTURES | dicom_series.SUFFIXES | {".zarr"}
NOT_SEARCHED = {"overviews", "thumbnails"}
"""Folders of pictures of slides, such as a study keeps."""


def is_zarr(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def is_slide(path: Path) -> bool:
    """Whether it looks like one slide: a file, or an OME-Zarr or DICOM folder."""
    if not path.is_dir():
        return path.suffix.lower() in SUFFIXES or is_dicom(path)
    if is_zarr(path):
        return True
    inside = _visible(path)
    others = (p for p in inside if p.is_dir() or p.suffix.lower() in SCANS)
    return not any(others) and len(series_in(path)) == 1


def slides_in(folder: Path) -> list[Path]:
    """Every slide in a folder and below it. Hidden files, such as a Mac's `._` twins, are not."""
    return sorted(_search(folder))


def _search(folder: Path) -> Iterator[Path]:
    if is_slide(folder):
        yield folder
        return
    inside = _visible(folder)
    scans = [path for path in inside if path.suffix.lower() in SCANS and not path.is_dir()]
    yield from scans
    yield from (max(one, key=lambda file: file.width).path for one in series_in(folder))
    stems = {scan.stem for scan in scans}
    for path in inside:
        if not path.is_dir():
            if path.suffix.lower() in PICTURES and not _belongs_to(stems, path.name):
                yield path
        elif not path.is_symlink() and path.name not in NOT_SEARCHED:
            yield from _search(path)


def _belongs_to(stems: set[str], name: str) -> bool:
    """As `a_macro.jpg` and `a.svs.png` do to `a.svs`."""
    return any(name[: gap.start()] in stems for gap in re.finditer(r"[\W_]", name))


def _visible(folder: Path) -> list[Path]:
    """Nothing, where the folder may not be read."""
    return list(folder.glob("[!.]*"))
