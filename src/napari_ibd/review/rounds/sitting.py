"""One rater's way through a round, be it in its study or in a pack."""

from collections.abc import Callable, Sequence
from time import monotonic
from typing import Protocol

from napari_ibd.review.forms.form import Answer, Form
from napari_ibd.review.rounds.answers import Filled, rater_named
from napari_ibd.review.rounds.cutout import CutOut
from napari_ibd.review.rounds.round import Coded, order_for


class Blinded(Protocol):
    """A round as a rater meets it. Nothing that it raises names a slide or a patient."""

    id: str
    form: Form

    @property
    def showings(self) -> Sequence[Coded]: ...

    def cut_out(self, code: str) -> CutOut: ...

    def spelled(self, rater: str) -> str:
        """As their earlier answers have it, so that "ann" resumes what "Ann" began."""

    def filled(self, rater: str) -> dict[str, Filled]: ...

    def keep(self, rater: str, code: str, filled: Filled) -> None: ...

    def not_blind(self, rater: str) -> int: ...


class Sitting:
    """It starts at the first showing that is not done."""

    def __init__(self, blinded: Blinded, rater: str, clock: Callable[[], float] = monotonic):
        self.blinded, self.form = blinded, blinded.form
        self.rater = blinded.spelled(rater_named(rater))
        self.order = order_for(self.rater, blinded.id, blinded.showings)
        self._filled = blinded.filled(self.rater)
        self._seconds = {code: own.seconds for code, own in self._filled.items()}
        self._clock = clock
        self._since: float | None = None
        self.place = next(iter(self.open_places()), 0)

    @property
    def showing(self) -> Coded:
        return self.order[self.place]

    @property
    def answers(self) -> dict[str, Answer]:
        return self._filled.get(self.showing.code, Filled()).answers

    @property
    def done(self) -> int:
        return len(self.order) - len(self.open_places())

    def open_places(self) -> list[int]:
        asked = len(self.form.questions)
        done = {code for code, own in self._filled.items() if len(own.answers) == asked}
        return [place for place, own in enumerate(self.order) if own.code not in done]

    def answer(self, question: str, value: Answer) -> None:
        """It counts as given only once it is on disk."""
        code, looking = self.showing.code, self._since is not None
        self._tick(looking)
        answers = self.form.settle(self.answers | {question: value}, question)
        if answers != self.answers:
            filled = Filled(answers=answers, seconds=round(self._seconds.get(code, 0), 1))
            self.blinded.keep(self.rater, code, filled)
            self._filled[code] = filled

    def look(self) -> None:
        """The tissue is in view, so time counts."""
        self._tick(True)

    def look_away(self) -> None:
        self._tick(False)

    def go(self, place: int) -> None:
        self.look_away()
        self.place = place

    def following(self) -> int | None:
        """The next in order; after the last, the first that was skipped, if any other was."""
        if self.place + 1 < len(self.order):
            return self.place + 1
        return next((place for place in self.open_places() if place != self.place), None)

    def _tick(self, looking: bool) -> None:
        now, code = self._clock(), self.showing.code
        if self._since is not None:
            self._seconds[code] = self._seconds.get(code, 0) + now - self._since
        self._since = now if looking else None
