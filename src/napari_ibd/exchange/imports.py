"""Taking a file into a study."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from napari_ibd.core.values import AnyPath, Reporter, silent
from napari_ibd.exchange.intake.classes import Classes, known_findings
from napari_ibd.exchange.intake.drawings import drawn_ratings
from napari_ibd.exchange.intake.merge import merge_ratings
from napari_ibd.exchange.intake.receipt import Receipt
from napari_ibd.exchange.intake.rows import table_ratings
from napari_ibd.exchange.intake.scores import take_scores
from napari_ibd.exchange.names import Names
from napari_ibd.exchange.readers.choice import read_file
from napari_ibd.exchange.readers.contents import UNCLASSIFIED, Contents
from napari_ibd.exchange.readers.files import is_answers
from napari_ibd.review.rounds.merge import merge_answers
from napari_ibd.slides.slide import Slide, open_slide
from napari_ibd.study.register import Entry, SlideKey
from napari_ibd.study.study import Study, as_study, open_study

SAME_SCALE = 0.1
"""By this share two statements of one slide's µm/px may differ."""


def import_file(
    path: AnyPath,
    study: Study | AnyPath,
    rater: str | None = None,
    *,
    slide: SlideKey | None = None,
    mapping: Mapping[str, str] | None = None,
    finding: str | None = None,
    uncropped: bool = False,
    progress: Reporter = silent,
) -> str:
    """Take annotations, ratings, WSInfer's results or a pack's answers into a study.

    Returns what was imported and what was skipped. `mapping` gives classes another meaning, as in
    {"Tumor": "abnormal", "Stroma": "abnormal: no", "Other": "skip"}, and `finding` is for all that
    has no class. `uncropped` is for a QuPath project that shows more than the scanned area.
    """
    path = Path(path)
    if is_answers(path):
        return merge_answers(path, as_study(study), rater)
    contents = read_file(path)
    if not isinstance(study, Study):
        # A slide's file is all that it takes to start a study.
        fresh = isinstance(slide, Slide) or bool(_is_file(slide) and open_slide(str(slide)))
        study = open_study(study, create=fresh)
    mapping = ({UNCLASSIFIED: finding} if finding else {}) | dict(mapping or {})
    entry = None if slide is None else _entry(study, slide)
    return take(contents, study, entry, mapping, rater, uncropped=uncropped, progress=progress)


def take(
    contents: Contents,
    study: Study,
    entry: Entry | None,
    mapping: Mapping[str, str],
    rater: str | None,
    *,
    author: str | None = None,
    uncropped: bool = False,
    progress: Reporter = silent,
) -> str:
    """`rater` made what names no rater, and `author` can undo the import."""
    path, rater = contents.path, " ".join((rater or "").split())
    receipt = Receipt(path, contents.skipped.copy())
    names, made = Names(study), []
    if contents.rows is not None:
        classes = Classes(mapping, known_findings(study, names.entries))
        made = table_ratings(contents.rows, names, classes, rater, receipt)
    elif contents.annotations or contents.tiles:
        entry, tiles = entry or names.slide_of(path), contents.tiles
        classes = Classes(mapping, known_findings(study, [entry]))
        cropped = contents.cropped and (contents.annotations or (tiles and tiles.cropped))
        shift = _shift(contents, entry, receipt, cropped=bool(cropped) and not uncropped)
        if tiles:
            tiles = replace(tiles, boxes=tiles.boxes + shift * 2) if tiles.cropped else tiles
            take_scores(study, entry, tiles, classes, receipt, progress)
        drawer = rater or contents.program
        made = drawn_ratings(contents.annotations, entry, shift, classes, drawer, receipt)
    if made:
        merge_ratings(study, made, author or rater or contents.program, receipt)
    present = Classes(dict.fromkeys([*contents.classes(), UNCLASSIFIED], ""), [])
    receipt.remarks += [f"It has no class {name!r}." for name in mapping if not present.maps(name)]
    return receipt.text()


def _shift(contents: Contents, entry: Entry, receipt: Receipt, *, cropped: bool) -> tuple[int, int]:
    """From the file's pixels to the slide's."""
    if contents.mpp and entry.mpp and abs(contents.mpp / entry.mpp - 1) > SAME_SCALE:
        receipt.remarks.append(
            f"It was drawn at {contents.mpp:.3g} µm/px, and {entry.name} has {entry.mpp:.3g}. "
            "Check that it is the right slide."
        )
    x, y = entry.open().origin if cropped else (0, 0)
    if x or y:
        receipt.remarks.append(f"Moved by {x}, {y} px, where the scanned area starts.")
    return x, y


def _is_file(slide: SlideKey | None) -> bool:
    return not isinstance(slide, Slide | Entry | None) and Path(slide).exists()


def _entry(study: Study, slide: SlideKey) -> Entry:
    if isinstance(slide, Slide):
        return study.register.add(slide)
    if _is_file(slide):
        return study.register.get(study.add(str(slide)))
    return (isinstance(slide, str) and Names(study).find(slide)) or study.register.get(slide)
