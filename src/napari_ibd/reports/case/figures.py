"""A slide's overview under its heat, with the patches that matter most."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
import shapely
from PIL import Image

from napari_ibd.core.values import Pixels
from napari_ibd.reports.overlay import Kind, Overlay, caption
from napari_ibd.reports.view import View
from napari_ibd.review.cards import Query
from napari_ibd.review.sheet import EXCLUDED, Sheet
from napari_ibd.slides.slide import Slide

PATCH_PX = 320
LETTERS = "ABCD"


def figure(slide: Slide, sheet: Sheet, finding: str) -> dict[str, Any]:
    """Of a model's finding, or with "" of cellularity."""
    result, outlines = sheet.result, sheet.result.tissue.outlines
    overlay = Overlay()
    if finding:
        overlay = Overlay(Kind.CAM_FOR if result.has_cam(finding) else Kind.PROBABILITY, finding)
    view = View.around(outlines, slide)
    colours = [colour for _, colour in caption(result, finding)]
    return {
        "view": view,
        "overlay": overlay,
        "ends": overlay.ends(overlay.limits(result)),
        "caution": overlay.caution(result),
        "picture": _jpeg(overlay.paint(result, view.read(slide), view.x, view.y, view.width)),
        "sections": list(zip(map(shapely.get_parts, outlines), colours, strict=True)),
        "patches": list(_hottest(slide, sheet, overlay)),
        "patch_um": result.grid_of(finding).grid.size_um,
    }


def _hottest(slide: Slide, sheet: Sheet, overlay: Overlay) -> Iterator[dict[str, Any]]:
    """Patches that do not touch, each plain and under its Grad-CAM."""
    cards = Query(overlay.finding).of_slide(slide.fingerprint, sheet).dropna(subset="figure")
    cards = cards[cards["mark"] != EXCLUDED]
    cam = overlay if overlay.kind is Kind.CAM_FOR else None
    for letter in LETTERS:
        if cards.empty:
            return
        [card] = cards[:1].to_dict("records")
        x, y, size = card["x"], card["y"], card["size"]
        side = min(size, PATCH_PX)
        pixels = slide.read(x, y, side, side, slide.frame.mpp * size / side)
        heated = cam and _jpeg(cam.paint(sheet.result, pixels, x, y, size))
        yield card | {"letter": letter, "plain": _jpeg(pixels), "heated": heated}
        cards = cards[np.maximum(abs(cards["x"] - x), abs(cards["y"] - y)) > size + 1]


def _jpeg(pixels: Pixels) -> bytes:
    file = BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=82)
    return file.getvalue()
