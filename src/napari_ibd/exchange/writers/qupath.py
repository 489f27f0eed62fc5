"""Sections, patches and ratings as GeoJSON in the form of QuPath 0.4 and later."""

import json
from collections.abc import Iterator, Mapping
from math import isfinite
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_OID, uuid5

import shapely

from napari_ibd.core.files import whole
from napari_ibd.exchange import seal
from napari_ibd.exchange.shapes import tidy
from napari_ibd.exchange.writers.order import Order
from napari_ibd.inference.aggregation import NO, YES
from napari_ibd.inference.result import Result
from napari_ibd.study.ratings import Rating

COLOURS: dict[str | int, list[int]] = {YES: [217, 72, 1], NO: [11, 111, 184]}
OTHER, SECTION, PREDICTED = [166, 124, 0], [77, 85, 96], [255, 240, 0]

type Feature = dict[str, Any]
type Shift = tuple[int, int]


def write(order: Order) -> Iterator[Path]:
    for entry in order.each():
        result = order.study.result(entry, tables_only=True)
        ratings = order.study.ratings_of(entry.fingerprint)
        if not result and not ratings:
            continue
        x, y = (0, 0) if order.uncropped else entry.open().origin
        features = [*_sections(result, (-x, -y)), *_patches(result, (-x, -y))] if result else []
        features += filter(None, (_rating(rating, (-x, -y)) for rating in ratings))
        for feature in features:
            feature["id"] = str(uuid5(NAMESPACE_OID, entry.fingerprint + feature["id"]))
        text = json.dumps({"type": "FeatureCollection", "features": features}, allow_nan=False)
        with whole(path := order.out / f"{order.stems[entry]}.geojson") as draft:
            draft.write_text(text, "utf-8")
        yield path


def _sections(result: Result, shift: Shift) -> Iterator[Feature]:
    for outline, row in zip(
        result.tissue.outlines, result.sections.to_dict("records"), strict=True
    ):
        calls = {name: row[f"{name}_call"] for name in result.findings}
        name = f"Section {row['section']}"
        yield _feature(
            name,
            tidy(outline, shift).__geo_interface__,
            objectType="annotation",
            name=" · ".join([name, *(f"{finding}: {call}" for finding, call in calls.items())]),
            classification={"name": seal.SECTION, "color": SECTION},
            isLocked=True,
            measurements=_measurements(row),
            metadata={f"{finding}_call": call for finding, call in calls.items()},
        )


def _patches(result: Result, shift: Shift) -> Iterator[Feature]:
    """One above the threshold gets a class, unless its model has no right to a call on it."""
    limits = {f: result.rule(f).threshold for f in result.findings if not result.withheld(f)}
    table = result.patches
    for number, row in table[table["excluded"] == ""].to_dict("index").items():
        left, top = row["x"] + shift[0], row["y"] + shift[1]
        right, bottom = left + row["size"], top + row["size"]
        ring = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]
        about: dict[str, Any] = {"objectType": "tile", "measurements": _measurements(row)}
        found = [seal.class_name(f) for f, limit in limits.items() if row[f"p_{f}"] > limit]
        if found and not row["unfamiliar"]:
            name = seal.PREDICTED + " and ".join(found)
            about["classification"] = {"name": name, "color": PREDICTED}
        yield _feature(f"patch {number}", {"type": "Polygon", "coordinates": [ring]}, **about)


def _rating(rating: Rating, shift: Shift) -> Feature | None:
    shape: shapely.Geometry = tidy(rating.geometry, shift)
    if not shape.area:
        return None
    names = seal.class_names(rating)
    named: dict[str, Any] = {"names": names} if len(names) > 1 else {"name": names[0]}
    return _feature(
        rating.key,
        shape.__geo_interface__,
        objectType="annotation",
        name=seal.title(rating),
        classification=named | {"color": COLOURS.get(rating.value, OTHER)},
        metadata=seal.sealed(rating, shape),
    )


def _feature(key: str, geometry: Any, **properties: Any) -> Feature:
    return {"type": "Feature", "id": key, "geometry": geometry, "properties": properties}


def _measurements(row: Mapping[str, Any]) -> dict[str, float]:
    """QuPath 0.4 cannot read back what is not finite."""
    return {
        name: float(value)
        for name, value in row.items()
        if isinstance(value, int | float)
        and isfinite(value)
        and name not in ("x", "y", "size", "width", "height")
    }
