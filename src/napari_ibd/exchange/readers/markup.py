"""The XML of ASAP, and of ImageScope and its look-alike HALO."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

import numpy as np
import shapely
from scipy.interpolate import CubicHermiteSpline

from napari_ibd.core.errors import IbdError, in_brief
from napari_ibd.exchange.readers.contents import MALFORMED, NO_AREA, Annotation, Contents
from napari_ibd.exchange.shapes import mended, polygon

DEEPEST = 200
CURVE_POINTS = 16
"""From one control point to the next, and along a quarter of an ellipse."""
RECTANGLES, ELLIPSES = ("1", "Rectangle"), ("2", "Ellipse")
LINES = ("3", "4", "Ruler", "Pin", "Dot", "PointSet", "Measurement")


class _Guarded(TreeBuilder):
    """A document type could define entities that swell, or that name other files."""

    depth = 0

    def doctype(self, *_: object) -> None:
        raise ParseError("it declares a document type")

    def start(self, tag: str, attrs: dict[str, str], /) -> Element:
        self.depth += 1
        if self.depth > DEEPEST:
            raise ParseError(f"it is nested over {DEEPEST} deep")
        return super().start(tag.rpartition("}")[2], attrs)

    def end(self, tag: str, /) -> Element:
        self.depth -= 1
        return super().end(tag.rpartition("}")[2])


def read(path: Path, text: str) -> Contents:
    parser = XMLParser(target=_Guarded())
    try:
        parser.feed(text.lstrip())
        root = parser.close()
    except ParseError as error:
        raise IbdError(f"{path}: not sound XML ({in_brief(error)}). Save it again.") from error
    if root.tag not in ("ASAP_Annotations", "Annotations"):
        raise IbdError(f"{path}: XML of another kind. Give a file from ASAP or ImageScope.")
    return _imagescope(path, root) if root.tag == "Annotations" else _asap(path, root)


def _asap(path: Path, root: Element) -> Contents:
    contents = Contents(path, "ASAP")
    for drawn in root.iterfind("Annotations/Annotation"):
        if shape := _shape(contents, drawn, drawn.iterfind("Coordinates/Coordinate")):
            group, name = drawn.get("PartOfGroup", "None"), drawn.get("Name", "")
            label, name = _unless("None", group), _unless(r"Annotation \d+", name)
            contents.annotations.append(Annotation(shape, label, name))
    return contents


def _imagescope(path: Path, root: Element) -> Contents:
    contents = Contents(path, "ImageScope")
    with suppress(ValueError):
        contents.mpp = _number(root.get("MicronsPerPixel", ""))
    for number, layer in enumerate(root.iterfind("Annotation"), 1):
        regions, cuts = [], []
        for region in layer.iterfind("Regions/Region"):
            if shape := _shape(contents, region, region.iterfind("Vertices/*")):
                if region.get("NegativeROA") == "1":
                    cuts.append(mended(shape))
                else:
                    regions.append((shape, region.get("Text", "").strip()))
        label, cut = _unless(r"Layer \d+", layer.get("Name", "")), shapely.union_all(cuts)
        name = f"layer {layer.get('Id', number)}"
        contents.annotations += [
            Annotation(mended(shape) - cut if cuts else shape, label or text, name, label and text)
            for shape, text in regions
        ]
    return contents


def _shape(contents: Contents, drawn: Element, points: Iterable[Element]) -> Any:
    """None, with the cause noted, where there is no area to be had."""
    try:
        ordered = sorted(points, key=lambda point: int(point.get("Order", 0)))
        ring = [[_number(point.get(axis, "")) for axis in "XY"] for point in ordered]
        shape = polygon(_outline(drawn.get("Type", ""), ring))
    except ValueError:
        contents.skipped[MALFORMED] += 1
        return None
    if shape.is_empty:
        contents.skipped[NO_AREA] += 1
    return shape or None


def _outline(kind: str, ring: list[list[float]]) -> Any:
    if kind in LINES:
        return []
    if len(ring) == 2 and kind in RECTANGLES + ELLIPSES:
        (left, top), (right, bottom) = ring
        corners = [[left, top], [right, top], [right, bottom], [left, bottom]]
        box = shapely.get_coordinates(polygon(corners))
        if kind in RECTANGLES:
            return box
        turn = np.linspace(0, 2 * np.pi, 4 * CURVE_POINTS, endpoint=False)
        return box[0] + (box[2] - box[0]) * (1 + np.column_stack([np.cos(turn), np.sin(turn)])) / 2
    if kind == "Spline" and len(ring) >= 3:
        return _catmull_rom(shapely.get_coordinates(polygon(ring)))
    return ring


def _catmull_rom(closed: Any) -> Any:
    """The smooth closed curve through these points, whose last is their first."""
    around = np.vstack([closed[-2], closed, closed[1]])
    curve = CubicHermiteSpline(range(len(closed)), closed, (around[2:] - around[:-2]) / 2)
    return curve(np.arange(0, len(closed) - 1, 1 / CURVE_POINTS))


def _number(text: str) -> float:
    """Some computers write decimal commas."""
    return float(text.replace(",", "."))


def _unless(default: str, name: str) -> str:
    """A name that the program made up says nothing."""
    return "" if re.fullmatch(default, name.strip()) else name.strip()
