"""From a slide to its tissue, by way of one overview."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from napari_ibd.core.values import Array
from napari_ibd.tissue.artifacts import Sorted, find_artifacts
from napari_ibd.tissue.blocks import OVERVIEW_MPP, to_pixels
from napari_ibd.tissue.fragments import Fragments, find_fragments
from napari_ibd.tissue.mask import solid, stained
from napari_ibd.tissue.order import number_in_reading_order
from napari_ibd.tissue.sections import group_sections
from napari_ibd.tissue.stain import densities, nuclear_share
from napari_ibd.tissue.tissue import CLASSES, NO_TISSUE, TISSUE, Tissue, TissueSettings

if TYPE_CHECKING:
    from napari_ibd.slides.slide import Slide

_DEFAULTS = TissueSettings()


def find_tissue(slide: Slide, settings: TissueSettings = _DEFAULTS) -> Tissue:
    """The slide's tissue, artifacts, fragments, sections and cellularity, at 8 µm/px."""
    white, parts, cellularity = _measure(slide, settings.filter_artifacts)
    found = find_fragments(parts.tissue, parts.seen, settings.min_fragment_mm2)
    groups, uncertain = group_sections(found)
    numbers, sections = number_in_reading_order(found.boxes, groups)
    fragments = _paint(found, numbers, parts.tissue)
    return Tissue(
        frame=slide.frame,
        mpp=OVERVIEW_MPP,
        classes=CLASSES,
        labels=np.maximum(parts.artifacts, (fragments > 0) * np.uint8(TISSUE)),
        fragments=fragments,
        section_of=np.append(0, sections[numbers.argsort()]),
        white=white,
        cellularity=cellularity,
        notes=tuple(_notes(found, settings, uncertain)),
    )


def _measure(slide: Slide, filter_artifacts: bool) -> tuple[Array, Sorted, Array]:
    """All that needs colour: white, tissue and artifacts, and the nuclear share."""
    density = densities(slide.overview(OVERVIEW_MPP))
    stain = stained(density)
    mask = solid(stain)
    if filter_artifacts:
        parts = find_artifacts(density, mask, sharp=slide.frame.mpp <= OVERVIEW_MPP)
    else:
        parts = Sorted.unfiltered(mask)
    return stain == 0, parts, nuclear_share(density) & mask


def _paint(found: Fragments, numbers: Array, mask: Array) -> Array:
    """The fragments under their final numbers, in the narrowest type that holds those."""
    table = np.append(0, numbers).astype(np.min_scalar_type(len(numbers)))
    fragments = to_pixels(table.take(found.numbers), mask.shape)
    fragments *= mask > 0
    return fragments


def _notes(found: Fragments, settings: TissueSettings, uncertain: bool) -> Iterator[str]:
    if not len(found.boxes):
        yield NO_TISSUE
    if found.dropped_mm2 >= 0.001:
        yield (
            f"{found.dropped_mm2:.3f} mm² was dropped as too small, "
            f"in pieces under {settings.min_fragment_mm2:g} mm²."
        )
    if uncertain:
        yield "Some fragments look alike, but repeats are uncertain, so this is one section."
