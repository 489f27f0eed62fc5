"""From a slide to its tissue, by way of one overview."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from napari_ibd.core.values import Array
from napari_ibd.tissue.artifacts import ARTIFACTS, find_artifacts
from napari_ibd.tissue.blocks import OVERVIEW_MPP, to_pixels
from napari_ibd.tissue.fragments import Fragments, find_fragments
from napari_ibd.tissue.mask import solid, stained
from napari_ibd.tissue.order import number_in_reading_order
from napari_ibd.tissue.sections import group_sections
from napari_ibd.tissue.stain import densities, nuclear_share
from napari_ibd.tissue.tissue import TISSUE, Tissue, TissueSettings

if TYPE_CHECKING:
    from napari_ibd.slides.slide import Slide

_DEFAULTS = TissueSettings()


def find_tissue(slide: Slide, settings: TissueSettings = _DEFAULTS) -> Tissue:
    """The slide's tissue, artifacts, fragments, sections and cellularity, at 8 µm/px."""
    white, mask, labels, cellularity = _measure(slide, settings.filter_artifacts)
    found = find_fragments(mask, settings.min_fragment_mm2)
    groups, uncertain = group_sections(found)
    numbers, sections = number_in_reading_order(found.boxes, groups)
    fragments = _paint(found, numbers, mask)
    kept = fragments > 0
    labels += kept * np.uint8(TISSUE)
    cellularity *= kept
    return Tissue(
        frame=slide.frame,
        mpp=OVERVIEW_MPP,
        classes=("glass", "tissue", *ARTIFACTS),
        labels=labels,
        fragments=fragments,
        section_of=np.append(0, sections[numbers.argsort()]),
        white=white,
        cellularity=cellularity,
        notes=tuple(_notes(found, settings, uncertain)),
    )


def _measure(slide: Slide, filter_artifacts: bool) -> tuple[Array, Array, Array, Array]:
    """All that needs colour: white, the clean mask, the artifacts and the nuclear share."""
    density = densities(slide.overview(OVERVIEW_MPP))
    stain = stained(density)
    mask = solid(stain)
    artifacts = find_artifacts(density, mask) if filter_artifacts else np.zeros_like(mask)
    mask *= artifacts == 0
    return stain == 0, mask, artifacts, nuclear_share(density)


def _paint(found: Fragments, numbers: Array, mask: Array) -> Array:
    """The fragments under their final numbers, in the narrowest type that holds those."""
    table = np.append(0, numbers).astype(np.min_scalar_type(len(numbers)))
    fragments = to_pixels(table.take(found.numbers), mask.shape)
    fragments *= mask > 0
    return fragments


def _notes(found: Fragments, settings: TissueSettings, uncertain: bool) -> Iterator[str]:
    if not len(found.boxes):
        yield "There is no tissue on this slide."
    if found.dropped_mm2 >= 0.001:
        yield (
            f"{found.dropped_mm2:.3f} mm² was dropped as too small, "
            f"in pieces under {settings.min_fragment_mm2:g} mm²."
        )
    if uncertain:
        yield "Some fragments look alike, but repeats are uncertain, so this is one section."
