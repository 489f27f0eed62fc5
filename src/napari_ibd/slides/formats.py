"""Choosing a file's reader by its content. Each is imported only when it is needed."""

from pathlib import Path

from openslide import OpenSlide

from napari_ibd.core.errors import SlideError, in_brief
from napari_ibd.slides.folders import is_zarr
from napari_ibd.slides.scanners import open_scan
from napari_ibd.slides.source import COPY_AGAIN, EXPORT_AGAIN, Source

PLAIN_TIFF = {None, "aperio", "generic-tiff"}
"""What OpenSlide calls the TIFFs whose tiles lie on a plain grid, and so can be read without it."""
TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PICTURE_MARKS = {b"\xff\xd8\xff": "jpeg", b"\x89PN": "png"}


def open_source(path: Path) -> Source:
    try:
        return _open_folder(path) if path.is_dir() else _open_file(path)
    except SlideError:
        raise
    except Exception as error:  # A damaged header can make a library fail in any way.
        if isinstance(error, OSError) and error.strerror:
            raise SlideError(f"{path}: {error.strerror}. Check the path to the slide.") from error
        raise SlideError(
            f"{path}: cannot be read ({in_brief(error) or type(error).__name__}). "
            f"If it is damaged or cut off, copy it again; if not, {EXPORT_AGAIN}"
        ) from error


def _open_folder(path: Path) -> Source:
    if is_zarr(path):
        from napari_ibd.slides.ome_zarr import open_zarr

        return open_zarr(path)
    from napari_ibd.slides.dicom import open_dicom

    return open_dicom(path)


def _open_file(path: Path) -> Source:
    with path.open("rb") as file:
        if not (start := file.read(132)):
            raise SlideError(f"{path}: the file is empty. {COPY_AGAIN}")
    if start[128:] == b"DICM":
        from napari_ibd.slides.dicom import open_dicom

        return open_dicom(path)
    if start.startswith(TIFF_MARKS) and OpenSlide.detect_format(path) in PLAIN_TIFF:
        from napari_ibd.slides.tiff import open_tiff

        return open_tiff(path)
    # A MIRAX slide's own file is a JPEG.
    if (kind := PICTURE_MARKS.get(start[:3])) and path.suffix.lower() != ".mrxs":
        from napari_ibd.slides.pictures import open_picture

        return open_picture(path, kind)
    return open_scan(path)
