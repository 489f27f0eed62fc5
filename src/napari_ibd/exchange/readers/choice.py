"""Choosing a file's reader by its content. Only a table goes by its suffix."""

from pathlib import Path

from napari_ibd.core.errors import IbdError
from napari_ibd.core.tables import as_text, is_table, read_table
from napari_ibd.exchange.ratings_table import read_rows
from napari_ibd.exchange.readers import geojson, markup, wsinfer
from napari_ibd.exchange.readers.contents import Contents
from napari_ibd.exchange.readers.files import head, unpacked

FORMATS = "QuPath GeoJSON, ASAP or ImageScope XML, a ratings table, WSInfer results or answers"


def read_file(path: Path) -> Contents:
    start = head(path).lstrip()[:1]
    if start in ("{", "[") and not is_table(path):
        return geojson.read(path, as_text(unpacked(path)))
    if start == "<":
        return markup.read(path, as_text(unpacked(path)))
    if not is_table(path):
        cause = "not a file that can be imported" if start else "the file is empty"
        raise IbdError(f"{path}: {cause}. Give {FORMATS}.")
    if wsinfer.BOX[0] in map(str.casefold, read_table(path).columns):
        return wsinfer.read(path)
    return Contents(path, "table", rows=read_rows(path, fewest_raters=1))
