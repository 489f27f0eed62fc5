"""Drawn regions as ratings."""

from typing import Any

import shapely

from napari_ibd.core.errors import StudyError
from napari_ibd.exchange.intake.classes import Classes, Skipped, as_value
from napari_ibd.exchange.intake.receipt import Receipt
from napari_ibd.exchange.readers.contents import NO_AREA, Annotation
from napari_ibd.exchange.shapes import tidy
from napari_ibd.study.ratings import Rating, Target
from napari_ibd.study.register import Entry


def drawn_ratings(
    annotations: list[Annotation],
    entry: Entry,
    shift: tuple[int, int],
    classes: Classes,
    rater: str,
    receipt: Receipt,
) -> list[Rating]:
    made, crossed = [], 0
    for annotation in annotations:
        try:
            target = placed(entry, tidy(annotation.shape, shift), annotation.scope)
            made.append(target.rating(**_answer(annotation, classes, rater)))
        except Skipped as cause:
            receipt.skipped[str(cause)] += 1
        except StudyError:
            receipt.skipped["with metadata that is no rating"] += 1
        else:
            crossed += not annotation.shape.is_valid
    if crossed:
        receipt.remarks.append(f"Mended {crossed} that crossed or touched themselves.")
    return made


def placed(entry: Entry, shape: shapely.Geometry, scope: Any) -> Target:
    if not shape.area:
        raise Skipped(NO_AREA)
    if not (shape & entry.box).area:
        raise Skipped(off_slide(entry))
    return Target(entry.fingerprint, entry.box if scope == "slide" else shape, scope)


def off_slide(entry: Entry) -> str:
    return f"lying off the slide {entry.name}, which is {entry.width} x {entry.height} px"


def _answer(annotation: Annotation, classes: Classes, rater: str) -> dict[str, Any]:
    facts: dict[str, Any] = {"rater": rater, "note": annotation.note, **annotation.facts}
    if "value" in facts and not classes.maps(annotation.label):
        return facts | {"value": as_value(facts["value"])}
    finding, value = classes.meaning(annotation.label, annotation.name)
    return facts | {"finding": finding, "value": value}
