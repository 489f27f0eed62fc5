"""A slide's sections, outlined and numbered, to hold a table's section labels against."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import shapely
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

from napari_ibd.core.files import whole
from napari_ibd.core.values import AnyPath, Pixels, Progress, Reporter, silent
from napari_ibd.study.cohort.cohort import CohortSlide
from napari_ibd.study.cohort.sections import Outlines, outlines_of
from napari_ibd.study.ratings import section_under

LONG_SIDE = 1400
COLOURS = ("#005a9c", "#006b4f", "#a84300", "#222222")
"""In turn, so that the fragments of neighbouring sections can be told apart."""
LINE = 26
MARGIN = 12
LEGEND_WIDTH = 700


def numbered_overview(slide: CohortSlide, outlines: Outlines | None = None) -> Pixels:
    """Each fragment bears its section's number, and each section's labels stand below."""
    outlines = outlines_of(slide) if outlines is None else outlines
    opened = slide.open()
    down = max(opened.width, opened.height, LONG_SIDE) / LONG_SIDE
    tissue = Image.fromarray(opened.overview(slide.mpp * down))
    height = tissue.height + LINE * (len(outlines) + 1) + 2 * MARGIN
    page = Image.new("RGB", (max(tissue.width, LEGEND_WIDTH), height), "white")
    page.paste(tissue)
    pen, font = ImageDraw.Draw(page), _font(18)
    pen.text((MARGIN, tissue.height + MARGIN), slide.name, "black", font)
    for number, outline in enumerate(outlines, 1):
        colour = COLOURS[(number - 1) % len(COLOURS)]
        _mark(pen, shapely.transform(outline, lambda xy: xy / down), number, colour)
        line = f"Section {number}: {_labels(slide, outlines, number)}"
        pen.text((MARGIN, tissue.height + MARGIN + LINE * number), line, colour, font)
    return np.array(page)


def write_overviews(
    slides: Mapping[CohortSlide, Outlines], folder: AnyPath, progress: Reporter = silent
) -> list[Path]:
    """A picture of each slide, such as those that a proposal has `to_confirm`."""
    paths = []
    for done, (slide, outlines) in enumerate(slides.items(), 1):
        name = re.sub(r"[^\w-]+", "_", slide.path.stem)[:100]
        paths.append(Path(folder, f"{name}-{slide.fingerprint[:6]}.jpg"))
        with whole(paths[-1]) as draft:
            Image.fromarray(numbered_overview(slide, outlines)).save(draft, quality=90)
        progress(Progress("Drawing overviews", done, len(slides)))
    return paths


def _mark(pen: ImageDraw.ImageDraw, outline: shapely.Geometry, number: int, colour: str) -> None:
    font = _font(32)
    for part in shapely.get_parts(outline):
        if isinstance(part, shapely.Polygon):
            pen.line(list(part.exterior.coords), colour, 3, "curve")
            [centre] = part.representative_point().coords
            pen.text(centre, str(number), colour, font, "mm", stroke_width=4, stroke_fill="white")


def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's, as Pillow's own has no accents."""
    return ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), size)


def _labels(slide: CohortSlide, outlines: Outlines, number: int) -> str:
    own = [
        f"{label.finding} {'yes' if label.value else 'no'}"
        for label in slide.section_labels
        if (section_under(label.outline, outlines) if label.outline else label.number) == number
    ]
    return ", ".join(own) or "no label"
