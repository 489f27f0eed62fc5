"""A round: regions of a study under codes, and the form to fill for each."""

from collections.abc import Iterable
from functools import cached_property
from hashlib import sha256
from typing import Annotated

import shapely
from pydantic import StringConstraints

from napari_ibd.core.errors import StudyError
from napari_ibd.core.values import Value
from napari_ibd.review.forms.form import Form
from napari_ibd.study.journal import WHOLE_STUDY, Change
from napari_ibd.study.ratings import Scope, Target
from napari_ibd.study.study import Study

KIND = "round"
"""Journal kind: by name, a Round."""

# Both name files, so neither may hold anything that a path could.
type Code = Annotated[str, StringConstraints(pattern=r"^[A-Z0-9]{5}$")]
type RoundId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]


class Coded(Value):
    """All that a rater may know of a showing."""

    code: Code
    site: str = ""
    part: int = 0
    """Every rater takes the parts in turn, which keeps a hidden repeat from its original."""


class Showing(Coded):
    slide: str
    """Its fingerprint."""
    polygon: str
    """What is rated, in level-0 pixels as WKT."""
    tissue: str = ""
    """What is shown, where that is less: of a whole slide, only its sections."""
    repeat: bool = False


class Round(Value):
    id: RoundId
    """Random, so that it tells rounds apart and says nothing of the study."""
    name: str
    form: Form
    scope: Scope
    sampling: str
    """A sentence on how it was drawn."""
    showings: tuple[Showing, ...]

    def __repr__(self) -> str:
        return f"Round({self.name!r}, {len(self.showings)} showings)"

    @cached_property
    def by_code(self) -> dict[str, Showing]:
        return {showing.code: showing for showing in self.showings}

    def target(self, code: str) -> Target:
        showing = self.by_code[code]
        return Target(showing.slide, shapely.from_wkt(showing.polygon), self.scope)

    def change(self) -> Change:
        return Change(KIND, WHOLE_STUDY, self.name, self.model_dump(mode="json"))


def order_for(rater: str, round_id: str, showings: Iterable[Coded]) -> list[Coded]:
    """This rater's own order, which is the same each time, and in a pack too."""

    def place(showing: Coded) -> tuple[int, bytes]:
        return showing.part, sha256(f"{round_id}{showing.code}{rater.casefold()}".encode()).digest()

    return sorted(showings, key=place)


def rounds_of(study: Study) -> dict[str, Round]:
    """By name, oldest first."""
    return {name: Round(**value) for name, value in study.journal.values(KIND).items()}


def find_round(study: Study, name: str | None = None) -> Round:
    """With no name, the study's only one."""
    rounds = rounds_of(study)
    if not rounds:
        raise StudyError(f"{study.folder}: has no round. Draw one first.")
    if name is None and len(rounds) == 1:
        [name] = rounds
    if name is None or name not in rounds:
        cause = "has several rounds" if name is None else f"has no round {name!r}"
        raise StudyError(f"{study.folder}: {cause}. Name one of: {', '.join(rounds)}.")
    return rounds[name]
