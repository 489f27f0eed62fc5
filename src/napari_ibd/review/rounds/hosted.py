"""A round in its own study: tissue from the slides, and answers as ratings."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime

import shapely

from napari_ibd.core.errors import IbdError, MissingSlideError, SlideError
from napari_ibd.core.values import AnyPath
from napari_ibd.review.rounds.answers import Filled
from napari_ibd.review.rounds.cutout import CutOut
from napari_ibd.review.rounds.round import Round, find_round
from napari_ibd.study import ratings
from napari_ibd.study.database import Database
from napari_ibd.study.journal import Change
from napari_ibd.study.ratings import CONSENSUS, Rating
from napari_ibd.study.study import Study, as_study

SKIP_IT = "Skip it, and tell whoever drew the round."
UNREADABLE = "The study cannot be read. Check its drive."
NOT_SAVED = "That answer was not saved: the study cannot be written. Check its drive, and retry."


class Hosted:
    def __init__(self, study: Study, drawn: Round) -> None:
        self.study, self.round = study, drawn
        self.id, self.form, self.showings = drawn.id, drawn.form, drawn.showings
        self._questions = {self.form.finding(own): own.name for own in self.form.questions}

    def cut_out(self, code: str) -> CutOut:
        """For a rater's eyes, so that no error names the slide."""
        try:
            return self.cut(code)
        except MissingSlideError:
            raise SlideError(f"{code}: its slide has moved or is gone. {SKIP_IT}") from None
        except IbdError:
            raise SlideError(f"{code}: its slide cannot be read. {SKIP_IT}") from None

    def cut(self, code: str) -> CutOut:
        showing = self.round.by_code[code]
        slide = self.study.register.get(showing.slide).open()
        outline = shapely.from_wkt(showing.tissue or showing.polygon)
        return CutOut(code, slide, outline, turned=showing.repeat)

    def spelled(self, rater: str) -> str:
        with _nameless(UNREADABLE):
            known = (rating.rater for rating in self.study.ratings_of() if rating.round)
        return next((name for name in known if name.casefold() == rater.casefold()), rater)

    def filled(self, rater: str) -> dict[str, Filled]:
        with _nameless(UNREADABLE):
            return self.by_rater().get(rater, {})

    def by_rater(self) -> dict[str, dict[str, Filled]]:
        """By rater, and then by code."""
        found: dict[str, dict[str, Filled]] = defaultdict(dict)
        for own in self.study.ratings_of():
            ours = own.round == self.round.name and own.showing in self.round.by_code
            if ours and own.rater != CONSENSUS and own.finding in self._questions:
                earlier = found[own.rater].get(own.showing, Filled())
                found[own.rater][own.showing] = Filled(
                    answers=earlier.answers | {self._questions[own.finding]: own.value},
                    seconds=own.seconds or 0,
                    time=datetime.fromisoformat(own.time),
                )
        return dict(found)

    def keep(self, rater: str, code: str, filled: Filled) -> None:
        with _nameless(NOT_SAVED):
            if not (settled := self.is_settled(rater, code)):
                self.record(rater, {code: filled}, f"{rater} rated {code} in {self.round.name}")
        if settled:
            raise IbdError(f"{code} has been adjudicated, so your answers stay as they are.")

    def record(self, rater: str, filled: Mapping[str, Filled], summary: str) -> None:
        """As one edit of no author, so that Undo takes no answer back once others are in view."""
        seen = self.seen(rater)
        changes: list[Change] = []
        for code, own in filled.items():
            target = self.round.target(code)
            blind = target.slide not in seen or own.stamp < seen[target.slide]
            facts = {"rater": rater, "round": self.round.name, "showing": code, "blind": blind}
            facts |= {"seconds": own.seconds, "time": own.stamp}
            for finding, name in self._questions.items():
                rating = target.rating(finding=finding, value=own.answers.get(name, "no"), **facts)
                changes.append(rating.change(withdrawn=name not in own.answers))
        self.study.journal.append(changes, "", summary)

    def is_settled(self, rater: str, code: str) -> bool:
        """Whether a consensus rests on this rater's answers, which must then stay as they were."""
        showing = self.round.by_code[code]
        polygon = self.round.target(code).polygon.wkt
        here = [r for r in self.study.ratings_of(showing.slide) if r.polygon == polygon]
        own = [r for r in here if (r.rater, r.round, r.showing) == (rater, self.round.name, code)]
        return any(_settles(later, mine) for later in here for mine in own)

    def seen(self, rater: str) -> dict[str, str]:
        """By slide, when this rater first rated or adjudicated it in the open, undone or not."""
        rows = Database(self.study.folder).read(
            """SELECT slide, author, time FROM changes JOIN edits ON edits.id = changes.edit
            WHERE kind = ? AND value IS NOT NULL AND json_extract(value, '$.round') IS NULL
            AND json_extract(value, '$.blind') IS NULL ORDER BY edit DESC""",
            ratings.KIND,
        )
        return {slide: time for slide, who, time in rows if who.casefold() == rater.casefold()}

    def not_blind(self, rater: str) -> int:
        """How many showings come from slides that this rater has rated in the open."""
        with _nameless(UNREADABLE):
            seen = self.seen(rater)
        return sum(showing.slide in seen for showing in self.showings)


def host(study: Study | AnyPath, name: str | None = None) -> Hosted:
    """With no name, the study's only round."""
    study = as_study(study)
    return Hosted(study, find_round(study, name))


@contextmanager
def _nameless(message: str) -> Iterator[None]:
    """A study's own errors give its path, which may hold a patient's name."""
    try:
        yield
    except IbdError:
        raise IbdError(message) from None


def _settles(later: Rating, mine: Rating) -> bool:
    return later.rater == CONSENSUS and later.finding == mine.finding and later.time >= mine.time
