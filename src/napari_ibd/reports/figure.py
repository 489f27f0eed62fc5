"""One view of a slide as a figure for a paper, with its scale bar and legend."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from napari_ibd.core.errors import IbdError
from napari_ibd.core.files import whole
from napari_ibd.core.values import NOT_FOR_DIAGNOSIS, AnyPath
from napari_ibd.exchange.names import Names
from napari_ibd.inference.result import Result
from napari_ibd.reports import picture
from napari_ibd.reports.overlay import MARK_COLOURS, OPACITY, Kind, Overlay
from napari_ibd.reports.view import View
from napari_ibd.slides.slide import Slide
from napari_ibd.study.ratings import Rating
from napari_ibd.study.register import SlideKey
from napari_ibd.study.study import Study, as_study

SUFFIXES = (".png", ".pdf", ".svg", ".tif", ".tiff", ".jpg")
KINDS = {
    "grad-cam": Kind.CAM_FOR,
    "against": Kind.CAM_AGAINST,
    "probability": Kind.PROBABILITY,
    "cellularity": Kind.CELLULARITY,
    "none": None,
}
INCHES, DPI = 7, 300


def export_figure(
    study: Study | AnyPath,
    slide: SlideKey,
    out: AnyPath,
    *,
    view: Sequence[float] | None = None,
    finding: str | None = None,
    heat: str | None = None,
) -> Path:
    """Draw a level-0 `view` (x, y, width, height), or else all of the slide's tissue.

    `heat` is one of `KINDS`: by default Grad-CAM, or the nearest that the result has.
    """
    if heat is not None and heat not in KINDS:
        raise IbdError(f"There is no heatmap {heat!r}. Use {', '.join(KINDS)}.")
    study = as_study(study)
    entry = (isinstance(slide, str) and Names(study).find(slide)) or study.register.get(slide)
    opened, result, overlay = entry.open(), study.result(entry), None
    finding = finding or next(iter(result.findings if result else ()), "")
    if kind := KINDS[heat or _best(result, finding)]:
        if not result:
            raise IbdError(f"{entry.name}: has no heatmap yet. Analyse it first.")
        overlay = Overlay(kind, finding)
    if view is None:
        around = View.around(result.tissue.outlines if result else [], opened)
        view = around.x, around.y, around.width, around.height
    ratings = [r for r in study.ratings_of(entry.fingerprint) if r.finding == finding]
    return save_figure(Path(out), opened, view, result, overlay, ratings)


def _best(result: Result | None, finding: str) -> str:
    if not result or finding not in result.findings:
        return "cellularity" if result else "none"
    return "grad-cam" if result.has_cam(finding) else "probability"


def save_figure(
    path: Path,
    slide: Slide,
    box: Sequence[float],
    result: Result | None,
    overlay: Overlay | None,
    ratings: Sequence[Rating],
    opacity: float = OPACITY,
) -> Path:
    """It names neither the slide nor its patient."""
    if path.suffix.lower() not in SUFFIXES:
        raise IbdError(f"{path}: not a kind of figure. End its name in {', '.join(SUFFIXES)}.")
    view = View.of(slide, _within_reach(slide, box), INCHES * DPI)
    width, height = (INCHES * n / max(view.width, view.height) for n in (view.width, view.height))
    figure = Figure((max(width, 3) + 1, max(height, 2) + 0.6), dpi=DPI, layout="compressed")
    axes, notes = figure.subplots(), ["Synthetic tissue."] * slide.synthetic
    picture.draw_slide(axes, slide, view)
    if result and overlay:
        picture.draw_heat(axes, result, overlay, view, opacity)
        picture.draw_sections(axes, result, overlay.finding)
        notes.append(overlay.caution(result))
    _draw_ratings(axes, [r for r in ratings if r.scope == "patch" and not r.blind])
    text, length = view.scale_bar
    bar = AnchoredSizeBar(
        axes.transData, length, text, "lower left", 0.3, 0.6, size_vertical=view.down * 12
    )
    bar.patch.set(alpha=0.85, linewidth=0)
    axes.add_artist(bar)
    footer = " ".join([*notes, f"{NOT_FOR_DIAGNOSIS}."]).strip()
    axes.set_xlabel(fill(footer, round(16 * max(width, 3))), size="small", parse_math=False)
    with whole(path) as draft:
        figure.savefig(draft, bbox_inches="tight")
    return path


def _within_reach(slide: Slide, box: Sequence[float]) -> tuple[float, ...]:
    """Without the emptiness around the slide."""
    x, y, width, height = box
    left, top = max(x, 0), max(y, 0)
    sides = min(x + width, slide.width) - left, min(y + height, slide.height) - top
    if not all(side >= 1 for side in sides):
        raise IbdError(
            f"{slide.path}: the view shows none of its {slide.width} x {slide.height} px. "
            "Give x, y, width and height in level-0 pixels."
        )
    return left, top, *sides


def _draw_ratings(axes: Axes, ratings: Sequence[Rating]) -> None:
    keys = []
    for value, colour in MARK_COLOURS.items():
        if shapes := [rating.geometry for rating in ratings if rating.value == value]:
            picture.draw_outline(axes, shapes, color=colour, linewidth=1.2)
            keys.append(Line2D([], [], color=colour, label=f"rated {value}"))
    if keys:
        legend = axes.legend(handles=keys, loc="lower right", title=ratings[0].finding)
        legend.get_title().set_parse_math(False)
