"""A study's ratings as answers to set side by side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import shapely

from napari_ibd.core.errors import IbdError
from napari_ibd.evaluation.agreement import (
    COLUMNS,
    MISSING,
    UNSURE,
    Agreement,
    Category,
    Scale,
    compare,
)
from napari_ibd.review.forms.form import Form
from napari_ibd.review.references import REFERENCES, same_region
from napari_ibd.review.rounds.round import Round, rounds_of
from napari_ibd.study.ratings import CONSENSUS, Rating, Target
from napari_ibd.study.study import DETAIL, Study

NOT_BLIND = "Includes ratings that were not blind."

type Said = tuple[str, Target, str, Category, str]
"""Finding, item, rater, value and sampling."""


@dataclass(frozen=True, eq=False)
class Rated:
    """What the raters of a study have said, as it stands when first asked for."""

    study: Study
    round: str | None = None
    blind_only: bool = True

    @cached_property
    def rounds(self) -> dict[str, Round]:
        rounds = rounds_of(self.study)
        if self.round is not None and self.round not in rounds:
            known = ", ".join(rounds) or "none"
            raise IbdError(f"there is no round {self.round!r}. The study has: {known}.")
        return rounds

    @cached_property
    def items(self) -> dict[Target, list[Rating]]:
        """The ratings that count, by what was rated. A repeat follows its original."""
        items: defaultdict[Target, list[Rating]] = defaultdict(list)
        outlines: defaultdict[str, list[shapely.Geometry]] = defaultdict(list)
        for rating in self._counted():
            polygon = rating.geometry
            if rating.scope == "section":  # Its outline may have been found again in between.
                known = outlines[rating.slide]
                if (index := same_region(polygon, known)) is None:
                    known.append(polygon)
                polygon = known[-1 if index is None else index]
            items[Target(rating.slide, polygon, rating.scope)].append(rating)
        return dict(items)

    def agreement(
        self,
        weights: str | None = None,
        scale: Scale = (),
        against: Sequence[str] = (),
        *,
        fleiss: bool = False,
    ) -> list[Agreement]:
        said = [own for item, ratings in self.items.items() for own in self._said(item, ratings)]
        said.sort(key=lambda own: (own[0], own[2]))
        said += [own for name in dict.fromkeys(against) for own in self._reference(name, said)]
        numbers = {item: number for number, item in enumerate(self.items)}
        patients = self.study.journal.by_slide(DETAIL, "patient")
        rows = [
            (finding, numbers[item], patients.get(item.slide, item.slide), *rest)
            for finding, item, *rest in said
        ]
        answers = pd.DataFrame(rows, columns=COLUMNS, dtype=object)
        return compare(answers, weights, scale, self._scales(), fleiss=fleiss)

    def _counted(self) -> list[Rating]:
        """Blind ones first, in the order of the rounds. Going back changes a rating's time."""
        turns = {
            (name, showing.code): (number, showing.repeat)
            for number, (name, drawn) in enumerate(self.rounds.items())
            for showing in drawn.showings
        }
        ratings = [
            r
            for r in self.study.ratings_of()
            if r.rater != CONSENSUS and r.blind >= self.blind_only and self.round in (None, r.round)
        ]
        return sorted(ratings, key=lambda r: (not r.blind, turns.get((r.round, r.showing), ())))

    def _said(self, item: Target, ratings: list[Rating]) -> Iterator[Said]:
        showings = defaultdict(list)
        for rating in ratings:
            showings[rating.rater, rating.round, rating.showing].append(rating)
        for (rater, name, _), own in showings.items():
            answers: dict[str, Category] = {rating.finding: rating.value for rating in own}
            sampling = "" if all(rating.blind for rating in own) else NOT_BLIND
            if drawn := self.rounds.get(name):
                answers |= _totals(drawn.form, own)
                sampling = f"{drawn.sampling.rstrip('.')} ({name}). {sampling}".strip()
            yield from ((finding, item, rater, v, sampling) for finding, v in answers.items())

    def _reference(self, name: str, said: list[Said]) -> list[Said]:
        if name not in REFERENCES:
            raise IbdError(f"--against takes {' or '.join(REFERENCES)}, not {name!r}.")
        if any(rater == name for _, _, rater, *_ in said):
            raise IbdError(f"a rater is already named {name!r}. Leave out --against {name}.")
        reference = REFERENCES[name](self.study)
        asked = sorted({own[:2] for own in said}, key=lambda pair: pair[1].slide)
        answers = {pair: reference.answer(*pair) for pair in asked}
        if not (known := {finding for (finding, _), value in answers.items() if value}) and said:
            raise IbdError(f"nothing that was rated has {reference.lacking}")
        return [
            (*pair, name, v, reference.caveat) for pair, v in answers.items() if pair[0] in known
        ]

    def _scales(self) -> dict[str, Scale]:
        scales: dict[str, Scale] = {}
        for form in (drawn.form for drawn in self.rounds.values()):
            scales |= {form.finding(own): own.values for own in form.questions if own.graded}
            scales |= {form.finding(total): total.scale for total in form.derived}
        return scales


def _totals(form: Form, showing: list[Rating]) -> dict[str, Category]:
    given = {rating.finding: rating.value for rating in showing}
    answers = {q.name: given[name] for q in form.questions if (name := form.finding(q)) in given}
    found, undecided = form.totals(answers), UNSURE if UNSURE in answers.values() else MISSING
    return {
        form.finding(total): total.grade(found[total.name]) if total.name in found else undecided
        for total in form.derived
    }
