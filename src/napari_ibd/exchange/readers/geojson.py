"""GeoJSON as QuPath 0.2 to 0.6 and WSInfer write it."""

from collections.abc import Iterator
from contextlib import suppress
from math import nan
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import shapely
from pydantic import AliasChoices, BaseModel, Field, TypeAdapter, field_validator
from pydantic_core import from_json

from napari_ibd.core.errors import IbdError, in_brief
from napari_ibd.exchange import seal
from napari_ibd.exchange.readers import wsinfer
from napari_ibd.exchange.readers.contents import MALFORMED, NO_AREA, Annotation, Contents, Tiles
from napari_ibd.exchange.shapes import polygon

OLD_KINDS = {f"path{kind}object": kind for kind in ("cell", "detection", "tile", "root")}
OLD_KINDS["tmacoreobject"] = "tmacore"
NOT_RATINGS = {
    "cell": "made by a program (cells)",
    "detection": "made by a program (detections)",
    "tmacore": "marking TMA cores",
}
OUR_RESULTS = "showing results of napari-ibd"
_POLYGONS = TypeAdapter(list[list[list[Annotated[list[float], Field(min_length=2)]]]])


class _Class(BaseModel):
    name: str | None = None
    names: list[str] = []
    parent: _Class | None = Field(default=None, alias="parentClass")

    def __str__(self) -> str:
        names = [str(self.parent or ""), *(self.names or [self.name or ""])]
        return ": ".join(filter(None, names))


class _Properties(BaseModel, coerce_numbers_to_str=True):
    kind: str | None = Field(
        default=None, validation_alias=AliasChoices("objectType", "object_type")
    )
    classification: _Class | str | None = None
    name: str | None = None
    measurements: dict[str, Any] = {}
    metadata: dict[str, Any] | None = None
    children: list[Any] = Field(default=[], alias="childObjects")

    @field_validator("measurements", mode="before")
    @classmethod
    def _as_map(cls, given: Any) -> Any:
        """Up to QuPath 0.3 they are a list."""
        if isinstance(given, list):
            return {str(one.get("name")): one.get("value") for one in given if type(one) is dict}
        return given or {}


class _Feature(BaseModel):
    id: Any = None
    geometry: dict[str, Any] | None
    properties: _Properties = _Properties()

    @field_validator("properties", mode="before")
    @classmethod
    def _optional(cls, given: Any) -> Any:
        return given or {}

    @property
    def kind(self) -> str:
        kind = (self.properties.kind or str(self.id)).casefold().replace("_", "")
        return OLD_KINDS.get(kind, kind)

    @property
    def label(self) -> str:
        return str(self.properties.classification or "").strip()


def read(path: Path, text: str) -> Contents:
    try:
        # It refuses more than 200 levels of nesting.
        features = list(_features(from_json(text, allow_inf_nan=True)))
    except ValueError as error:
        raise IbdError(
            f"{path}: not GeoJSON, or damaged ({in_brief(error)}). "
            "In QuPath, use File > Export objects as GeoJSON."
        ) from error
    contents, tiles = Contents(path, "QuPath", cropped=True), list[Any]()
    for feature in features:
        try:
            cause = _take(feature, contents, tiles)
        except ValueError:
            cause = MALFORMED
        contents.skipped.update(filter(None, [cause]))
    if tiles:
        contents.tiles = _tiles(path, tiles)
    return contents


def _features(node: Any) -> Iterator[_Feature]:
    match node:
        case list(nodes) | {"features": list(nodes)}:
            for each in nodes:
                yield from _features(each)
        case {"coordinates": _}:
            yield _Feature(geometry=node)
        case {"geometry": _} | {"type": "Feature"}:
            feature = _Feature.model_validate({"geometry": None} | node)
            if feature.kind != "root":
                yield feature
            yield from _features(feature.properties.children)
        case _:
            raise ValueError("it holds something other than features")


def _take(feature: _Feature, contents: Contents, tiles: list[Any]) -> str:
    """Add it to the annotations or the tiles, or else say why not."""
    about, label, geometry = feature.properties, feature.label, feature.geometry or {}
    scores = _scores(feature) if feature.kind in ("tile", "detection") else {}
    if not scores and feature.kind in NOT_RATINGS:
        return NOT_RATINGS[feature.kind]
    if isinstance(plane := geometry.get("plane"), dict) and (plane.get("z") or plane.get("t")):
        return "on another focal plane"
    if (shape := shapely.MultiPolygon(list(_polygons(geometry)))).is_empty:
        return NO_AREA
    if scores:
        tiles.append((shape.bounds, scores))
        return ""
    facts = seal.unsealed(about.metadata or {}, label, shape)
    if not facts and (label == seal.SECTION or label.startswith(seal.PREDICTED)):
        return OUR_RESULTS
    if feature.kind == "tile" and not label:
        return OUR_RESULTS if "cellularity" in about.measurements else "that are tiles of no class"
    name, metadata = about.name or "", about.metadata or {}
    note = str(metadata.get("ANNOTATION_DESCRIPTION") or metadata.get("note") or "")
    contents.annotations.append(Annotation(shape, label, name, note, seal.scope_in(name), facts))
    return ""


def _polygons(geometry: Any) -> Iterator[shapely.Geometry]:
    match geometry:
        case {"type": "Polygon" | "MultiPolygon" as kind}:
            given = geometry.get("coordinates")
            for rings in _POLYGONS.validate_python([given] if kind == "Polygon" else given):
                yield polygon(*rings)
        case {"geometries": list(parts)}:
            for part in parts:
                yield from _polygons(part)


def _scores(feature: _Feature) -> dict[str, float]:
    """WSInfer puts a prefix before each class. QuPath's extension gives a tile the likeliest."""
    measured = feature.properties.measurements
    names = [name for name in measured if name.startswith(wsinfer.PREFIX)]
    scores = {name: _number(measured[name]) for name in names or measured}
    if names or (feature.kind == "tile" and feature.label in measured):
        return {name: score for name, score in scores.items() if names or 0 <= score <= 1}
    return {}


def _number(value: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        return float(value)
    return nan


def _tiles(path: Path, tiles: list[Any]) -> Tiles:
    boxes, scores = zip(*tiles, strict=True)
    names = set().union(*scores)
    wsinfer.check_count(path, names)
    from_qupath = not any(name.startswith(wsinfer.PREFIX) for name in names)
    return wsinfer.tiles(path, np.array(boxes), pd.DataFrame(scores), cropped=from_qupath)
