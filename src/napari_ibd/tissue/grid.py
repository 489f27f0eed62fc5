"""The patches of a grid: what each holds, and why some are left out."""

from dataclasses import dataclass, field
from typing import Any, Literal

import cv2
import numpy as np
import pandas as pd
import shapely
from pydantic import Field

from napari_ibd.core.geometry import Frame, Grid
from napari_ibd.core.values import Array, Value
from napari_ibd.tissue.tissue import TISSUE, Tissue

GLASS = "glass"
"""Why a patch with no tissue at all is left out."""
MOST_ARTIFACT = 0.1
"""A patch is left out when artifacts make up more than this share of all that is not glass."""
SPECK = 0.02
"""Artifacts on less of a patch than this are never the reason."""
_TOO_LITTLE = {"tissue": "little tissue", "white": "mostly white"}


class TissueRule(Value):
    """A patch is left out with under `limit` of `tissue`, or with over `limit` of `white`."""

    measure: Literal["tissue", "white"] = "tissue"
    limit: float = Field(default=0.2, ge=0, le=1)


class Tiling(Value):
    size: int = Field(default=512, ge=8, le=8192)
    mpp: float = Field(default=0.5, ge=0.05, le=100)
    overlap: float = Field(default=0, ge=0, le=0.9)
    tissue_rule: TissueRule = TissueRule()

    def grid(self, frame: Frame) -> Grid:
        stride = max(round(self.size * (1 - self.overlap)), 1)
        return Grid(frame, self.size * self.mpp, stride * self.mpp)


@dataclass(frozen=True, eq=False)
class Patches:
    grid: Grid
    table: pd.DataFrame
    """A row for each cell, in the grid's order: x, y, size, section and fragment (0 for none),
    tissue (a share), cellularity, excluded ("" or the reason)."""
    rule: TissueRule = field(default_factory=TissueRule)

    @property
    def kept(self) -> Array:
        """The numbers of the patches to score."""
        return np.flatnonzero(self.table["excluded"].to_numpy() == "")

    def boxes(self, numbers: Any = slice(None), *, own: bool = False) -> Array:
        """Level-0 polygons of these patches, or of all; with `own`, less half of each overlap."""
        grid = self.grid
        inset = own * grid.frame.downsample(grid.size_um - grid.stride_um) / 2
        x, y = (corner[numbers] for corner in grid.corners())
        far = grid.size - inset
        return np.asarray(shapely.box(x + inset, y + inset, x + far, y + far))


def lay_patches(tissue: Tissue, tiling: Tiling) -> Patches:
    return _lay(tissue, tiling.grid(tissue.frame), tiling.tissue_rule)


def lay_again(laid: Patches, tissue: Tissue) -> Patches:
    """The same grid on another mask. A reason that no mask gave, such as damage, stands."""
    patches, before = _lay(tissue, laid.grid, laid.rule), laid.table["excluded"]
    stands = ~before.isin(["", *_TOO_LITTLE.values(), *tissue.classes])
    patches.table.loc[stands, "excluded"] = before[stands]
    return patches


def _lay(tissue: Tissue, grid: Grid, rule: TissueRule) -> Patches:
    boxes = _Boxes(grid, tissue)
    on_tissue = tissue.labels == TISSUE
    share = boxes.mean(on_tissue)
    nuclei = boxes.mean(tissue.cellularity * on_tissue) / 255
    section, fragment = locate_patches(tissue, grid)
    x, y = grid.corners()
    table = {
        "x": x,
        "y": y,
        "size": grid.size,
        "section": section,
        "fragment": fragment,
        "tissue": share,
        "cellularity": np.divide(nuclei, share, out=np.full(len(x), np.nan), where=share > 0),
        "excluded": _reasons(tissue, rule, boxes, share, fragment),
    }
    return Patches(grid, pd.DataFrame(table), rule)


def locate_patches(tissue: Tissue, grid: Grid, least: Array | float = 0) -> tuple[Array, Array]:
    """The section and fragment that fill most of each patch; 0 unless they fill over `least`."""
    boxes = _Boxes(grid, tissue)
    fragment = boxes.commonest(tissue.fragments, where=boxes.mean(tissue.fragments > 0) > least)
    return tissue.section_of[fragment].astype(int), fragment


def _reasons(
    tissue: Tissue, rule: TissueRule, boxes: _Boxes, share: Array, fragment: Array
) -> Array:
    """Each later reason overrides those before it."""
    reasons = np.full(len(share), "", object)
    if rule.measure == "tissue":
        reasons[share < rule.limit] = _TOO_LITTLE["tissue"]
    else:
        reasons[1 - boxes.mean(~tissue.white) > rule.limit] = _TOO_LITTLE["white"]
    reasons[fragment == 0] = GLASS
    if tissue.labels.max() > TISSUE:
        names = np.array(tissue.classes[TISSUE + 1 :], object)
        kinds = np.array(
            [boxes.mean(tissue.labels == kind) for kind in range(TISSUE + 1, len(tissue.classes))]
        )
        spoiled = kinds.sum(0) > np.maximum(MOST_ARTIFACT * (kinds.sum(0) + share), SPECK)
        reasons[spoiled] = names[kinds.argmax(0)[spoiled]]
    return reasons


class _Boxes:
    """A grid's patches on the rasters of a Tissue."""

    def __init__(self, grid: Grid, tissue: Tissue) -> None:
        side = max(round(grid.size_um / tissue.mpp), 1)
        self.area = side * side
        self.edges = []
        for count, length in zip(grid.shape, tissue.labels.shape, strict=True):
            start = np.rint(np.arange(count) * grid.stride_um / tissue.mpp).astype(int)
            self.edges.append((start.clip(max=length), (start + side).clip(max=length)))

    def mean(self, raster: Array) -> Array:
        """Of a boolean or uint8 raster, with zeros beyond the slide."""
        (tops, bottoms), (lefts, rights) = self.edges
        sums = np.zeros((len(tops), raster.shape[1] + 1), np.int64)
        for row, top, bottom in zip(sums, tops, bottoms, strict=True):
            if top < bottom:
                band = raster[top:bottom].view(np.uint8)
                row[1:] = cv2.reduce(band, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S).cumsum()
        return np.asarray((sums[:, rights] - sums[:, lefts]) / self.area).ravel()

    def commonest(self, numbers: Array, where: Array) -> Array:
        """The commonest number other than 0 in each chosen patch; 0 where there is none."""
        (tops, bottoms), (lefts, rights) = self.edges
        found = np.zeros(len(where), int)
        for patch in np.flatnonzero(where):
            row, column = divmod(patch, len(lefts))
            box = numbers[tops[row] : bottoms[row], lefts[column] : rights[column]]
            counts = np.bincount(box.ravel())
            counts[0] = 0
            found[patch] = counts.argmax()
        return found
