"""Settling the items on which blind ratings differ. Those ratings themselves never change."""

from collections.abc import Iterator
from dataclasses import dataclass

from napari_ibd.core.errors import IbdError
from napari_ibd.review.agreement import Rated
from napari_ibd.review.forms.form import Answer, Choice, Form, Question, yes_no_form
from napari_ibd.review.rounds.round import Round
from napari_ibd.study.ratings import CONSENSUS, Rating, Target
from napari_ibd.study.study import Study


@dataclass(frozen=True)
class Disagreement:
    item: Target
    form: Form
    question: Question
    ratings: tuple[Rating, ...]
    consensus: Answer | None

    @property
    def finding(self) -> str:
        return self.ratings[0].finding

    def label(self, value: Answer) -> str:
        return next((own.label for own in self.question.choices if own.value == value), str(value))


def disagreements(study: Study, round: str | None = None) -> list[Disagreement]:
    """Settled or not, slide by slide. An unsure answer beside a sure one is among them."""
    rated, settled = Rated(study, round), _consensus(study)
    order = {entry.fingerprint: place for place, entry in enumerate(study.slides())}
    items = sorted(rated.items, key=lambda item: (order.get(item.slide, 0), item.polygon.bounds))
    found = []
    for item in items:
        for ratings in _differing(rated.items[item]):
            form, question = _asked(rated.rounds, ratings)
            consensus = settled.get((item, ratings[0].finding))
            found.append(Disagreement(item, form, question, ratings, consensus))
    return found


def record_consensus(study: Study, disagreement: Disagreement, value: Answer, author: str) -> None:
    """One edit, which `author` can undo. What the form's rule implies is recorded with it."""
    item, form, name = disagreement.item, disagreement.form, disagreement.question.name
    if not author:
        raise IbdError("Not saved: a consensus carries the name of who recorded it. Give yours.")
    if value not in (choices := [choice.value for choice in disagreement.question.choices]):
        raise IbdError(f"{disagreement.finding} cannot be {value!r}. Choose from {choices}.")
    findings = {own.name: form.finding(own) for own in form.questions}
    findings[name], kept = disagreement.finding, _consensus(study)
    before = {own: kept[item, to] for own, to in findings.items() if (item, to) in kept}
    changes = [
        item.rating(finding=findings[own], value=answer, rater=CONSENSUS).change()
        for own, answer in form.settle(before | {name: value}, name).items()
        if own == name or answer != before.get(own)
    ]
    where = f"a {item.scope} of {study.register.get(item.slide).name}"
    study.journal.append(changes, author, f"Settled {where}: {disagreement.finding} {value}")


def _consensus(study: Study) -> dict[tuple[Target, str], Answer]:
    return {
        (Target(rating.slide, rating.geometry, rating.scope), rating.finding): rating.value
        for rating in study.ratings_of()
        if rating.rater == CONSENSUS
    }


def _differing(ratings: list[Rating]) -> Iterator[tuple[Rating, ...]]:
    for finding in sorted({rating.finding for rating in ratings}):
        own = [rating for rating in ratings if rating.finding == finding]
        if len({rating.value for rating in own}) > 1:
            yield tuple(sorted(own, key=lambda rating: rating.rater))


def _asked(rounds: dict[str, Round], ratings: tuple[Rating, ...]) -> tuple[Form, Question]:
    """As its round asked it, or else as the answers suggest."""
    finding = ratings[0].finding
    for form in (rounds[rating.round].form for rating in ratings if rating.round in rounds):
        for question in form.questions:
            if form.finding(question) == finding:
                return form, question
    form = yes_no_form([finding])
    grades = [rating.value for rating in ratings if isinstance(rating.value, int)]
    choices = [Choice(value=grade, label=str(grade)) for grade in sorted(set(grades))]
    return form, form.questions[0].model_copy(update={"choices": tuple(choices)} if grades else {})
