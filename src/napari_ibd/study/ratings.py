"""A person's answer for a finding on a region."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Annotated, Any, Literal

import numpy as np
import shapely
from pydantic import Field, StrictInt, StringConstraints, ValidationError, field_validator

from napari_ibd.core.errors import StudyError, in_brief
from napari_ibd.core.geometry import Region
from napari_ibd.core.values import Value
from napari_ibd.study.journal import Change, now

KIND = "rating"
CONSENSUS = "consensus"
"""The rater whose answer settles the others'."""
ARTIFACT = "artifact"
"""A finding of its own: yes excludes a region, and no restores a patch that was dropped."""
COLUMNS = ["section", "x", "y", "size", "finding", "value", "rater", "time", "blind", "note"]
COLUMNS += ["wrong_reason", "round", "showing", "seconds", "scope", "polygon"]

type Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
type Scope = Literal["patch", "section", "slide"]


class Rating(Value):
    slide: str
    """Its fingerprint."""
    scope: Scope
    polygon: str
    """Level-0 pixels as WKT. It, and not a section's number, says what was rated."""
    finding: Name
    value: Literal["yes", "no", "unsure"] | StrictInt
    rater: Name
    time: str = Field(default_factory=now)
    note: str = ""
    blind: bool = False
    round: str = ""
    showing: str = ""
    """Within a round, the code that the region was shown under. A hidden repeat has its own."""
    seconds: float | None = None
    wrong_reason: bool = False
    """The model's call is right, but Grad-CAM points elsewhere."""

    @field_validator("value", mode="before")
    @classmethod
    def _spell_out(cls, value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        return ("yes" if value else "no") if isinstance(value, bool) else value

    @cached_property
    def geometry(self) -> shapely.Geometry:
        return shapely.from_wkt(self.polygon)

    @cached_property
    def drawn(self) -> bool:
        """Whether a patch rating's region is anything but a square of whole pixels."""
        x, y, right, _ = map(round, self.geometry.bounds)
        square = shapely.box(x, y, right, y + right - x)
        return self.scope == "patch" and not self.geometry.equals_exact(square, 0, normalize=True)

    @cached_property
    def key(self) -> str:
        """The same for all of one rater's answers to one question on one slide."""
        what = json.dumps(
            [self.rater, self.finding, self.scope, self.polygon, self.round, self.showing]
        )
        return sha256(what.encode()).hexdigest()[:32]

    def change(self, *, withdrawn: bool = False) -> Change:
        value = self.model_dump(exclude={"slide"}, exclude_defaults=True) | {"time": self.time}
        return Change(KIND, self.slide, self.key, None if withdrawn else value)

    def section(self, outlines: Sequence[shapely.Geometry]) -> int | None:
        """The section that today holds most of what was rated."""
        if self.scope == "slide":
            return None
        return section_under(self.geometry, outlines)

    def question(self, outlines: Sequence[shapely.Geometry]) -> object:
        """Like `key`, but the same for any outline of one of today's sections."""
        if self.scope == "section" and (number := self.section(outlines)):
            return self.rater, self.finding, self.round, self.showing, number
        return self.key

    def row(self, outlines: Sequence[shapely.Geometry]) -> dict[str, Any]:
        row = self.model_dump(include=set(COLUMNS)) | {"section": self.section(outlines)}
        if not (self.drawn or (self.scope == "section" and not row["section"])):
            row["polygon"] = ""  # The other columns say where it is.
        if self.scope == "patch":
            x, y, right, _ = map(round, self.geometry.bounds)
            row |= {"x": x, "y": y, "size": None if self.drawn else right - x}
        return row


@dataclass(frozen=True)
class Target(Region):
    """A region that is about to be rated."""

    scope: Scope = "patch"

    def rating(self, **answer: Any) -> Rating:
        try:
            return Rating(slide=self.slide, scope=self.scope, polygon=self.polygon.wkt, **answer)
        except ValidationError as error:
            raise StudyError(f"The {self.scope} was not rated ({in_brief(error)}).") from error


def restored(ratings: Sequence[Rating]) -> tuple[shapely.Geometry, ...]:
    """The patches whose newest rating says that they are no artifact."""
    newest = {r.polygon: r for r in ratings if (r.finding, r.scope) == (ARTIFACT, "patch")}
    return tuple(rating.geometry for rating in newest.values() if rating.value == "no")


def conflicts(ratings: Sequence[Rating], findings: Sequence[str]) -> Iterator[str]:
    """Each region of one slide that got both a yes and a no, and no consensus."""
    wanted = set(map(str.casefold, findings))
    questions: defaultdict[tuple[str, str, str], dict[str, Rating]] = defaultdict(dict)
    for rating in ratings:
        if rating.finding.casefold() in wanted:
            questions[rating.finding, rating.scope, rating.polygon][rating.rater] = rating
    for (finding, scope, _), answers in questions.items():
        if CONSENSUS not in answers and {"yes", "no"} <= {r.value for r in answers.values()}:
            x, y, *_ = next(iter(answers.values())).geometry.bounds
            said = ", ".join(f"{rater} {rating.value}" for rater, rating in answers.items())
            yield f"{finding} of the {scope} at {x:.0f}, {y:.0f}: {said}"


def section_under(geometry: shapely.Geometry, outlines: Sequence[shapely.Geometry]) -> int | None:
    """The number of the outline that shares most with `geometry`, if any shares anything."""
    shared = shapely.area(shapely.intersection(geometry, outlines))
    return int(shared.argmax()) + 1 if shared.any() else None
