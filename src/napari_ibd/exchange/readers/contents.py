"""What a file holds, whichever program wrote it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import shapely

from napari_ibd.core.values import Array

UNCLASSIFIED = "unclassified"
NO_AREA = "enclosing no area, as points and lines do"
MALFORMED = "with coordinates that cannot be read"


@dataclass(frozen=True)
class Annotation:
    shape: shapely.Geometry
    """In the file's own pixels. It may cross itself."""
    label: str = ""
    """Its class."""
    name: str = ""
    note: str = ""
    scope: str = "patch"
    facts: Mapping[str, str] = field(default_factory=dict)
    """The other fields of a rating that was exported and has not been changed since."""

    @property
    def handle(self) -> str:
        """What a mapping can call it."""
        return self.label or self.name or UNCLASSIFIED


@dataclass(frozen=True, eq=False)
class Tiles:
    """Another program's probabilities."""

    boxes: Array
    """(tiles, 4): left, top, right and bottom."""
    probabilities: pd.DataFrame
    """A column for each class, with NaN where a tile has none."""
    cropped: bool = False


@dataclass(eq=False)
class Contents:
    path: Path
    program: str
    annotations: list[Annotation] = field(default_factory=list)
    tiles: Tiles | None = None
    rows: pd.DataFrame | None = None
    """Of a ratings table."""
    skipped: Counter[str] = field(default_factory=Counter)
    """By cause."""
    cropped: bool = False
    """Whether positions count from the scanned area's corner, as QuPath's do by default."""
    mpp: float | None = None
    """Of the image that was drawn on, where the file says."""

    def classes(self) -> Counter[str]:
        """All that a mapping can name, and how often each occurs."""
        counts = Counter(annotation.handle for annotation in self.annotations)
        if self.tiles:
            counts.update(self.tiles.probabilities.count().to_dict())
        if self.rows is not None:
            counts.update(name or UNCLASSIFIED for name in self.rows["finding"])
        return counts

    def unclassified(self) -> set[str]:
        """Those of `classes` that are only names, and mean nothing until they are mapped."""
        return {UNCLASSIFIED, *(each.handle for each in self.annotations if not each.label)}
