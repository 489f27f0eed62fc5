"""Slides with their heat and calls as a picture, for where there is no window."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.figure import Figure

from napari_ibd.core.files import whole
from napari_ibd.core.values import NOT_FOR_DIAGNOSIS
from napari_ibd.inference.result import Result
from napari_ibd.reports.overlay import EOSIN, OPACITY, Overlay, caption
from napari_ibd.slides.slide import Slide

WIDTH_PX = 1200


def save_picture(path: Path, panels: Sequence[tuple[Slide, Result, Overlay]]) -> None:
    heights = [8 * slide.height / slide.width + 0.5 for slide, _, _ in panels]
    figure = Figure((9, sum(heights) + 0.4), dpi=130, layout="constrained")
    rows = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
    for [axes], panel in zip(rows, panels, strict=True):
        _draw(axes, *panel)
    figure.supxlabel(NOT_FOR_DIAGNOSIS, size="small")
    with whole(path) as draft:
        figure.savefig(draft)


def _draw(axes: Axes, slide: Slide, result: Result, overlay: Overlay) -> None:
    frame = slide.frame
    axes.imshow(
        slide.overview(frame.mpp * frame.width / WIDTH_PX), extent=(0, frame.width, frame.height, 0)
    )
    heat = overlay.levels(result)[-1]
    bottom, right = np.multiply(heat.shape, frame.downsample(heat.mpp))
    colours = LinearSegmentedColormap.from_list("heat", list(overlay.ramp))
    colours = ListedColormap(colours(range(colours.N)) * (1, 1, 1, OPACITY))
    limits = overlay.limits(result)
    image = axes.imshow(heat[:], colours, clim=limits, extent=(0, right, bottom, 0))
    bar = axes.figure.colorbar(image, label=overlay.title, shrink=0.7)
    bar.ax.set_facecolor(EOSIN)
    bar.set_ticks(limits, labels=overlay.ends(limits))
    for number, (text, colour) in enumerate(caption(result, overlay.finding), 1):
        outline = result.tissue.outlines[number - 1]
        for ring in shapely.get_rings(shapely.get_parts(outline)):
            axes.plot(*ring.xy, color=colour, linewidth=0.8)
        axes.text(*outline.bounds[:2], text, color=colour, va="bottom", parse_math=False)
    axes.set_title(f"{slide.path.name}{' (synthetic)' * slide.synthetic}", parse_math=False)
    axes.set(xlim=(0, frame.width), ylim=(frame.height, 0), xticks=[], yticks=[])
