"""Taking a rater's answers file into the study that its round came from."""

from collections import Counter
from pathlib import Path

from napari_ibd.core.errors import StudyError
from napari_ibd.review.rounds.answers import AnswersFile, rater_named, read_answers
from napari_ibd.review.rounds.hosted import Hosted
from napari_ibd.review.rounds.round import Round, rounds_of
from napari_ibd.study.study import Study


def merge_answers(path: Path, study: Study, rater: str | None = None) -> str:
    """All of the file or none of it, as one edit. Returns a sentence on what it changed."""
    sent = read_answers(path)
    hosted = Hosted(study, _round_of(path, sent, study))
    rater, known = hosted.spelled(rater_named(rater or sent.rater)), hosted.by_rater()
    for other, theirs in known.items():
        stamps = {(code, own.stamp) for code, own in theirs.items()}
        if other != rater and any((code, own.stamp) in stamps for code, own in sent.filled.items()):
            raise StudyError(
                f"{path}: already imported as the answers of {other}. Import it under that name."
            )
    fates = {}
    for code, own in sent.filled.items():
        if not (before := known.get(rater, {}).get(code)):
            fates[code] = "new"
        elif own.answers == before.answers:
            fates[code] = "already there"
        elif own.stamp <= before.stamp:
            fates[code] = "left, as the study has later answers"
        else:
            fates[code] = "left, as adjudicated" if hosted.is_settled(rater, code) else "changed"
    if fresh := {c: sent.filled[c] for c, fate in fates.items() if fate in ("new", "changed")}:
        hosted.record(rater, fresh, f"Imported the answers of {rater} to {hosted.round.name}")
    counts = ", ".join(f"{count} {fate}" for fate, count in Counter(fates.values()).items())
    share = f"{len(fates)} of {len(hosted.showings)}"
    return f"{rater} answered {share} in {hosted.round.name}: {counts or 'nothing to import'}."


def _round_of(path: Path, sent: AnswersFile, study: Study) -> Round:
    drawn = next((own for own in rounds_of(study).values() if own.id == sent.round), None)
    if not drawn:
        raise StudyError(
            f"{path}: answers to another round than those of {study.folder}. "
            "Import it into the study that the pack was made from."
        )
    offered = {(q.name, choice.value) for q in drawn.form.questions for choice in q.choices}
    for code, own in sent.filled.items():
        if code not in drawn.by_code or not own.answers or not set(own.answers.items()) <= offered:
            raise StudyError(
                f"{path}: its answers for {code} do not fit {drawn.name}. Ask for a new copy."
            )
    return drawn
