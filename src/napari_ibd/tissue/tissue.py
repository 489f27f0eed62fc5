"""What lies where on a slide."""

from dataclasses import dataclass

from pydantic import Field

from napari_ibd.core.geometry import Frame
from napari_ibd.core.values import Array, Value

GLASS, TISSUE = 0, 1
"""The first two classes. Every later one is a kind of artifact."""


class TissueSettings(Value):
    min_fragment_mm2: float = Field(default=0.05, ge=0)
    filter_artifacts: bool = True


@dataclass(frozen=True, eq=False)
class Tissue:
    """Rasters of one shape, from the slide's origin, at `mpp`."""

    frame: Frame
    mpp: float
    classes: tuple[str, ...]
    labels: Array
    """uint8, indexing `classes`."""
    fragments: Array
    """The fragment's number, from 1, on its tissue; 0 elsewhere."""
    section_of: Array
    """Not a raster: the section, from 1, of each fragment number. The first entry is 0."""
    white: Array
    """True where a pixel is as bright as glass, within tissue too."""
    cellularity: Array
    """uint8: the share of a pixel that nuclei cover, from 0 to 255."""
    notes: tuple[str, ...] = ()
    """What the user should know, a sentence each."""
