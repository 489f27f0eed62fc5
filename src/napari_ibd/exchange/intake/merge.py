"""Putting imported ratings into a study: as one edit, and only those that are news."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from napari_ibd.core.words import counted
from napari_ibd.exchange.intake.receipt import Receipt, listed
from napari_ibd.exchange.shapes import tidy
from napari_ibd.review.corrections import FINDING, findings_of
from napari_ibd.study.journal import WHOLE_STUDY, Change
from napari_ibd.study.ratings import ARTIFACT, Rating
from napari_ibd.study.study import Study

NEW, CHANGED = "new", "changed"


def merge_ratings(study: Study, made: list[Rating], author: str, receipt: Receipt) -> None:
    by_slide = defaultdict(list)
    for rating in sorted(made, key=lambda rating: rating.time):
        by_slide[rating.slide].append(rating)
    fates: Counter[str] = Counter()
    changes = []
    for slide, ratings in by_slide.items():
        for old, rating in _paired(study, slide, ratings):
            fates[fate := _fate(old, rating)] += 1
            if fate in (NEW, CHANGED):
                changes += [old.change(withdrawn=True)] if old and old.key != rating.key else []
                changes.append(rating.change())
    if changes:
        drawn = dict.fromkeys(r.finding for r in made if r.scope == "patch")
        new = [name for name in drawn if name not in (ARTIFACT, *findings_of(study))]
        changes += [Change(FINDING, WHOLE_STUDY, name, True) for name in new]
        study.journal.append(changes, author, f"Imported {receipt.path.name}")
    _tell(study, made, fates, receipt)


def _paired(study: Study, slide: str, made: list[Rating]) -> Iterator[tuple[Rating | None, Rating]]:
    """Each rating after the one that answers its question so far, in the study or in the file."""
    before = study.ratings_of(slide)
    known = {_question(rating): rating for rating in before}
    for rating in made:
        old = known.get(asked := _question(rating))
        if not old and rating.scope == "section":  # It may have been rated on another outline.
            old = next(reversed(study.superseded([rating])), None)
        yield old, rating
        if _fate(old, rating) in (NEW, CHANGED):
            known[asked] = rating


def _question(rating: Rating) -> str:
    """Outlines are rounded on their way out."""
    return Rating(**rating.model_dump() | {"polygon": tidy(rating.geometry).wkt}).key


def _fate(old: Rating | None, rating: Rating) -> str:
    if not old:
        return NEW
    if old.value == rating.value and rating.note.split() in ([], old.note.split()):
        return "already there"
    return "left, as the study has a later answer" if old.time > rating.time else CHANGED


def _tell(study: Study, made: list[Rating], fates: Counter[str], receipt: Receipt) -> None:
    entries = {entry.fingerprint: entry for entry in study.slides()}
    slides = {entries[rating.slide].name for rating in made}
    where = min(slides) if len(slides) == 1 else f"{len(slides)} slides"
    findings = Counter(rating.finding for rating in made).most_common()
    receipt.taken.append(
        f"{counted(len(made), 'rating')} of {where} "
        f"by {listed(dict.fromkeys(rating.rater for rating in made))} "
        f"({listed(f'{count} {finding}' for finding, count in findings)}): "
        f"{', '.join(f'{count} {fate}' for fate, count in fates.items())}."
    )
    over = sum(not entries[r.slide].box.covers(r.geometry) for r in made if r.scope == "patch")
    if over:
        receipt.remarks.append(f"Partly off the slide, and kept as drawn: {over}.")
