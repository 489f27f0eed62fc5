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
from napari_ibd.reports import hatching
from napari_ibd.reports.overlay import EOSIN, OPACITY, Kind, Overlay, caption
from napari_ibd.reports.view import View
from napari_ibd.slides.slide import Slide

WIDTH_PX = 1200


def save_picture(path: Path, panels: Sequence[tuple[Slide, Result, Overlay]]) -> None:
    heights = [8 * slide.height / slide.width + 0.5 for slide, _, _ in panels]
    figure = Figure((9, sum(heights) + 0.4), dpi=130, layout="constrained")
    rows = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
    for [axes], (slide, result, overlay) in zip(rows, panels, strict=True):
        view = View.of(slide, (0, 0, slide.width, slide.height), WIDTH_PX)
        draw_slide(axes, slide, view)
        draw_heat(axes, result, overlay, view)
        draw_sections(axes, result, overlay.finding)
        axes.set_title(f"{slide.path.name}{' (synthetic)' * slide.synthetic}", parse_math=False)
    figure.supxlabel(NOT_FOR_DIAGNOSIS, size="small")
    with whole(path) as draft:
        figure.savefig(draft)


def draw_slide(axes: Axes, slide: Slide, view: View) -> None:
    """In level-0 pixels, and what is drawn later leaves the view as it is."""
    axes.imshow(view.read(slide), extent=view.extent)
    axes.set(xticks=[], yticks=[], autoscale_on=False)


def draw_heat(
    axes: Axes, result: Result, overlay: Overlay, view: View, opacity: float = OPACITY
) -> None:
    heat = overlay.level_for(result, view.down)
    down, corner = result.tissue.frame.downsample(heat.mpp), np.array([view.x, view.y])
    left, top = np.floor(corner / down).astype(int).tolist()
    right, bottom = np.ceil(np.add(corner, (view.width, view.height)) / down).astype(int).tolist()
    colours = LinearSegmentedColormap.from_list("heat", list(overlay.ramp))
    limits = overlay.limits(result)
    image = axes.imshow(
        heat.window(left, top, right - left, bottom - top),
        ListedColormap(colours(range(colours.N)) * (1, 1, 1, opacity)),
        clim=limits,
        extent=(left * down, right * down, bottom * down, top * down),
        interpolation="nearest" if overlay.kind is Kind.PROBABILITY else "bilinear",
        interpolation_stage="data",
    )
    if scores := overlay.unfamiliar(result):
        rows, columns = view.height // view.down, view.width // view.down
        box = view.x // view.down, view.y // view.down, columns, rows
        stripes = hatching.Hatching(scores, view.down).window(*box)
        axes.imshow(np.multiply.outer(stripes, (0, 0, 0, hatching.OPACITY)), extent=view.extent)
    bar = axes.figure.colorbar(image, shrink=0.7, pad=0.02)
    bar.set_label(overlay.title, parse_math=False)
    bar.ax.set_facecolor(EOSIN)
    bar.set_ticks(limits, labels=overlay.ends(limits))


def draw_sections(axes: Axes, result: Result, finding: str) -> None:
    for outline, (text, colour) in zip(
        result.tissue.outlines, caption(result, finding), strict=True
    ):
        draw_outline(axes, outline, color=colour, linewidth=0.8)
        left, top, *_ = outline.bounds
        name = axes.text(left, top, text, color=colour, va="bottom", parse_math=False)
        name.set(clip_on=True, in_layout=False)


def draw_outline(axes: Axes, shapes: object, **style: object) -> None:
    for ring in shapely.get_rings(shapely.get_parts(shapes)):
        axes.plot(*ring.xy, **style)  # type: ignore[arg-type]
