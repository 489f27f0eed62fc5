"""A person's answer for a finding on a region."""

import json
from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from typing import Annotated, Any, Literal

import numpy as np
import shapely
from pydantic import Field, StrictInt, StringConstraints, field_validator

from napari_ibd.core.values import Value
from napari_ibd.study.journal import Change, now

KIND = "rating"
COLUMNS = ["section", "x", "y", "size", "finding", "value", "rater", "time", "blind", "note"]

type Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Rating(Value):
    slide: str
    """Its fingerprint."""
    scope: Literal["patch", "section", "slide"]
    polygon: str
    """Level-0 pixels as WKT. It, and not a section's number, says what was rated."""
    finding: Name
    value: Literal["yes", "no", "unsure"] | StrictInt
    rater: Name
    time: str = Field(default_factory=now)
    note: str = ""
    blind: bool = False

    @field_validator("value", mode="before")
    @classmethod
    def _spell_out(cls, value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        return ("yes" if value else "no") if isinstance(value, bool) else value

    @cached_property
    def geometry(self) -> shapely.Geometry:
        return shapely.from_wkt(self.polygon)

    def change(self, *, withdrawn: bool = False) -> Change:
        """Its entry in the journal, which replaces the rater's earlier one for the same thing."""
        what = json.dumps([self.rater, self.finding, self.scope, self.polygon, self.blind])
        value = None if withdrawn else self.model_dump(exclude={"slide"}, exclude_defaults=True)
        return Change(KIND, self.slide, sha256(what.encode()).hexdigest()[:32], value)

    def section(self, outlines: Sequence[shapely.Geometry]) -> int | None:
        """The section that today holds most of what was rated."""
        if self.scope == "slide":
            return None
        return section_under(self.geometry, outlines)

    def row(self, outlines: Sequence[shapely.Geometry]) -> dict[str, Any]:
        row = self.model_dump(include=set(COLUMNS)) | {"section": self.section(outlines)}
        if self.scope == "patch":
            x, y, right, _ = self.geometry.bounds
            row |= {"x": x, "y": y, "size": right - x}
        return row


def section_under(geometry: shapely.Geometry, outlines: Sequence[shapely.Geometry]) -> int | None:
    """The number of the outline that shares most with `geometry`, if any shares anything."""
    shared = shapely.area(shapely.intersection(geometry, outlines))
    return int(shared.argmax()) + 1 if shared.any() else None
