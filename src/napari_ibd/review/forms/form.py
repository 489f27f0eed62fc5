"""The questions of a round, with their written definitions and the totals derived from them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    StrictInt,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from napari_ibd.core.errors import IbdError, in_brief
from napari_ibd.core.values import AnyPath, Value

BUILT_IN = ("findings", "nancy", "geboes", "robarts", "ghas")

type Answer = Literal["yes", "no", "unsure"] | StrictInt
type Answers = Mapping[str, Answer]
"""By the name of the question."""
type Key = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]

_CERTAINTY: list[Answer] = ["no", "unsure", "yes"]


class Choice(Value):
    value: Answer
    label: str
    definition: str = ""


YES = Choice(value="yes", label="Yes", definition="It is present.")
NO = Choice(value="no", label="No", definition="It is absent.")
UNSURE = Choice(value="unsure", label="Unsure", definition="It cannot be judged on this tissue.")


class Question(Value):
    name: Key
    title: str
    definition: str = ""
    choices: tuple[Choice, ...] = (YES, NO, UNSURE)
    """Unsure is always among them."""
    implies: Key | None = None
    """The question that is yes whenever this one is."""

    @field_validator("choices")
    @classmethod
    def _with_unsure(cls, choices: tuple[Choice, ...]) -> tuple[Choice, ...]:
        values = [choice.value for choice in choices]
        kinds = {type(value) for value in values if value != "unsure"}
        if len(set(values)) < len(values) or len(set(values) - {"unsure"}) < 2 or len(kinds) > 1:
            raise ValueError("give yes and no, or two or more whole numbers, each once")
        return choices if "unsure" in values else (*choices, UNSURE)

    @property
    def values(self) -> list[Answer]:
        """Those that are sure, in the order of the choices."""
        return [choice.value for choice in self.choices if choice.value != "unsure"]

    @property
    def graded(self) -> bool:
        return isinstance(self.values[0], int)


class Total(Value):
    name: Key
    title: str
    combine: Literal["sum", "highest"] = "sum"
    points: dict[Key, tuple[StrictInt, ...]] = Field(min_length=1)
    """By question, what each of its sure choices scores."""
    labels: tuple[str, ...] = ()
    """What 0, 1, 2... are called, if not by their numbers."""

    def of(self, scored: Mapping[str, int]) -> int | None:
        """None unless the questions that are not scored could make no difference."""
        low, high = self.bounds(scored)
        return low if low == high else None

    def bounds(self, scored: Mapping[str, int]) -> tuple[int, int]:
        options = [(scored[name],) if name in scored else p for name, p in self.points.items()]
        lows, highs = map(min, options), map(max, options)
        return (sum(lows), sum(highs)) if self.combine == "sum" else (max(lows), max(highs))

    @property
    def scale(self) -> list[int | str]:
        low, high = self.bounds({})
        return [self.grade(value) for value in range(low, high + 1)]

    def grade(self, value: int) -> int | str:
        """As people write it."""
        return self.labels[value] if 0 <= value < len(self.labels) else value


class Form(Value):
    name: Key
    title: str
    questions: tuple[Question, ...] = Field(min_length=1)
    derived: tuple[Total, ...] = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        asked = {question.name: question for question in self.questions}
        if len({*asked, *(t.name for t in self.derived)}) < len(self.questions + self.derived):
            raise ValueError("two questions or totals share a name")
        for own in self.questions:
            if own.implies and (own.graded or asked.get(own.implies, own) is own):
                raise ValueError(f"{own.name} must be yes or no, and imply another question")
            if own.implies and (asked[own.implies].graded or asked[own.implies].implies):
                raise ValueError(f"{own.implies} must be yes or no, and imply nothing itself")
        for total in self.derived:
            for name, points in total.points.items():
                if name not in asked or len(points) != len(asked[name].values):
                    raise ValueError(f"{total.name} needs a point for each choice of {name}")
        return self

    def finding(self, question: Question | Total | str) -> str:
        """A graded form's carry its name, lest its `chronic` be taken for the yes or no."""
        name = question if isinstance(question, str) else question.name
        graded = any(own.graded for own in self.questions)
        return f"{self.name}_{name}" if graded and name != self.name else name

    def settle(self, answers: Answers, changed: str) -> dict[str, Answer]:
        """The answers, with the others made to fit the one that has just changed."""
        settled = dict(answers)
        if (value := settled.get(changed)) not in _CERTAINTY:
            return settled
        for own in self.questions:
            if own.implies and own.name == changed:
                _hold(settled, own.implies, _CERTAINTY[_CERTAINTY.index(value) :], value)
            elif own.implies == changed:
                _hold(settled, own.name, _CERTAINTY[: _CERTAINTY.index(value) + 1], value)
        return settled

    def totals(self, answers: Answers) -> dict[str, int]:
        """By name, each total that these answers decide."""
        places = {
            own.name: own.values.index(answers[own.name])
            for own in self.questions
            if answers.get(own.name) in own.values
        }
        found = {
            total.name: total.of({n: p[places[n]] for n, p in total.points.items() if n in places})
            for total in self.derived
        }
        return {name: value for name, value in found.items() if value is not None}


def _hold(answers: dict[str, Answer], name: str, possible: list[Answer], value: Answer) -> None:
    """An open question is answered for the rater only where one answer is left."""
    if len(possible) == 1 or answers.get(name, value) not in possible:
        answers[name] = value


def load_form(source: AnyPath) -> Form:
    """A built-in form by its name, or any form from a JSON file."""
    path = Path(__file__).with_name(f"{source}.json") if source in BUILT_IN else Path(source)
    try:
        return Form.model_validate_json(path.read_text("utf-8-sig"))
    except OSError as error:
        raise IbdError(
            f"{path}: {error.strerror}. Give a form's JSON file, or one of {', '.join(BUILT_IN)}."
        ) from error
    except (ValidationError, UnicodeError) as error:
        raise IbdError(f"{path}: not a form ({in_brief(error)}). Correct the file.") from error


def yes_no_form(findings: Iterable[str]) -> Form:
    """The usual findings keep their definitions and their rule."""
    usual = load_form("findings")
    known = {question.name: question for question in usual.questions}
    names = list(dict.fromkeys(filter(None, (finding.strip().casefold() for finding in findings))))
    if not names:
        raise IbdError("A form needs a finding to ask for. Name at least one.")
    questions = [known.get(name) or Question(name=name, title=name.capitalize()) for name in names]
    free = {"implies": None}
    questions = [q if q.implies in names else q.model_copy(update=free) for q in questions]
    return usual.model_copy(update={"questions": tuple(questions)})
