"""TIFF files of any layout, through tifffile: several times faster than through OpenSlide."""

import re
from collections.abc import Iterable
from functools import partial
from math import ceil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, RESUNIT, TIFF, TiffPage, TiffPageSeries

from napari_ibd.slides.channels import Alpha, paint
from napari_ibd.slides.level import Colour
from napari_ibd.slides.scanners import open_scan
from napari_ibd.slides.source import Source, fingerprint
from napari_ibd.slides.tiff_pages import Tiff

UM_PER_UNIT: dict[int, float] = {
    RESUNIT.INCH: 25_400,
    RESUNIT.CENTIMETER: 10_000,
    RESUNIT.MILLIMETER: 1000,
    RESUNIT.MICROMETER: 1,
}
ALPHAS: dict[int, Alpha] = {
    EXTRASAMPLE.ASSOCALPHA: "premultiplied",
    EXTRASAMPLE.UNASSALPHA: "straight",
}


def open_tiff(path: Path) -> Source:
    tiff = Tiff(path)
    base = max(tiff.file.series, key=_area)
    if _stays_ycbcr(base.keyframe):
        return open_scan(path)
    layouts = [tiff.layout(level) for level in _pyramid(base, tiff.file.series)]
    page, count = base.keyframe, layouts[0][1]
    alpha = ALPHAS.get(page.extrasamples[0]) if page.extrasamples and count in (2, 4) else None
    if page.photometric == PHOTOMETRIC.RGB:
        count = 3 + bool(alpha)
    levels = paint([raster for raster, _ in layouts], count, _colours(base)[:count], alpha)
    spacing = _described(page.description) or base.mpp or _resolution(page)
    kind = _format(base)
    origin = _first_scanned(page) if kind == "generic-tiff" else (0, 0)
    return Source(kind, levels, spacing, partial(fingerprint, path), page.description, origin)


def _first_scanned(page: TiffPage) -> tuple[int, int]:
    """Where the tiles of a sparse file start, which OpenSlide reports as its bounds."""
    if not page.is_tiled or page.databytecounts[0] or not any(page.databytecounts):
        return 0, 0
    across = ceil(page.imagewidth / page.tilewidth)
    rows, columns = np.divmod(np.flatnonzero(page.databytecounts), across)
    return int(columns.min()) * page.tilewidth, int(rows.min()) * page.tilelength


def _stays_ycbcr(page: TiffPage) -> bool:
    """tifffile would hand it over as if it were RGB."""
    raw = page.photometric == PHOTOMETRIC.YCBCR and page.compression not in TIFF.IMAGE_COMPRESSIONS
    return raw or page.compression == COMPRESSION.APERIO_JP2000_YCBC


def _described(description: str) -> tuple[float, float] | None:
    """As Aperio and MikroScan state it. Their resolution tags are not to be trusted."""
    if stated := re.search(r"\|\s*MPP\s*=\s*(\d+[.,]?\d*)", description):
        return (float(stated[1].replace(",", ".")),) * 2
    return None


def _resolution(page: TiffPage) -> tuple[float, float] | None:
    um, (x, y) = UM_PER_UNIT.get(page.resolutionunit), page.resolution
    return (um / x, um / y) if um and x and y and "XResolution" in page.tags else None


def _format(base: TiffPageSeries) -> str:
    maker = base.keyframe.description.casefold()
    known = (name for name in ("aperio", "mikroscan") if maker.startswith(name))
    return "ome-tiff" if base.kind == "ome" else next(known, "generic-tiff")


def _area(series: TiffPageSeries) -> int:
    return series.keyframe.imagewidth * series.keyframe.imagelength


def _pyramid(base: TiffPageSeries, every: Iterable[TiffPageSeries]) -> list[TiffPageSeries]:
    """Levels are known by their shape, as MikroScan and others do not flag them.

    Beside a tiled image, untiled ones are its thumbnail, label and macro. An OME-TIFF declares
    its levels, and its other images are other scenes.
    """
    levels, full = [base], base.keyframe
    others = [level for one in ([base] if base.kind == "ome" else every) for level in one.levels]
    for level in sorted(others, key=_area, reverse=True):
        page = level.keyframe
        down = full.imagewidth / page.imagewidth
        if (
            _area(level) < _area(levels[-1]) / 2
            and abs(full.imagelength / down - page.imagelength)
            <= 1 + page.imagelength / page.imagewidth
            and (level.dtype, level.size // _area(level)) == (base.dtype, base.size // _area(base))
            and (page.is_tiled or page.is_subifd)
            and not re.search(r"\n(label|macro)", page.description)
        ):
            levels.append(level)
    return levels


def _colours(base: TiffPageSeries) -> list[Colour]:
    """Those of an OME-TIFF's channels, which it packs as RGBA in a signed integer."""
    if base.kind != "ome" or base.keyframe.samplesperpixel > 1:
        return []
    for image in ElementTree.fromstring(base.keyframe.parent.ome_metadata or "").iterfind(
        "*/{*}Pixels"
    ):
        if image.get("SizeX") == str(base.keyframe.imagewidth):
            packed = [int(channel.get("Color", -1)) for channel in image.iterfind("{*}Channel")]
            return [(rgba >> 24 & 255, rgba >> 16 & 255, rgba >> 8 & 255) for rgba in packed]
    return []
