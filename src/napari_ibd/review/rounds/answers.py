"""What a rater has filled in, and the one small file that carries it back from a pack."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal
from unicodedata import normalize

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from napari_ibd.core.errors import IbdError, in_brief
from napari_ibd.core.files import whole
from napari_ibd.core.values import Value
from napari_ibd.review.forms.form import Answer
from napari_ibd.review.rounds.round import Code, RoundId
from napari_ibd.study.journal import stamp
from napari_ibd.study.ratings import CONSENSUS

MARK = "napari-ibd answers"
VERSION = 1
LARGEST_MB = 50


class Filled(Value):
    """One showing's form, as far as it is filled."""

    answers: dict[str, Answer] = Field(default_factory=dict)
    seconds: float = Field(default=0, ge=0)
    """For how long the tissue had been in view by the last answer."""
    time: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))

    @property
    def stamp(self) -> str:
        return stamp(self.time)


class AnswersFile(Value):
    format: Literal["napari-ibd answers"] = "napari-ibd answers"
    version: int = VERSION
    round: RoundId
    rater: str
    filled: dict[Code, Filled] = Field(default_factory=dict)

    def write(self, path: Path) -> None:
        with whole(path) as draft:
            draft.write_text(self.model_dump_json(), "utf-8")


class _Versioned(BaseModel):
    version: int


def read_versioned[V: Value](path: Path, kind: type[V], version: int) -> V:
    """The version is read first, as nothing else need mean the same in a newer file."""
    try:
        if path.stat().st_size > LARGEST_MB * 2**20:
            raise IbdError(f"{path}: damaged, as it is over {LARGEST_MB} MB. Ask for a new copy.")
        content = path.read_bytes()
        if _Versioned.model_validate_json(content).version > version:
            raise IbdError(f"{path}: made by a newer napari-ibd. Upgrade to open it.")
        return kind.model_validate_json(content)
    except OSError as error:
        raise IbdError(f"{path}: {error.strerror}. Check the path and its drive.") from error
    except ValidationError as error:
        raise IbdError(f"{path}: damaged ({in_brief(error)}). Ask for a new copy.") from error


def read_answers(path: Path) -> AnswersFile:
    return read_versioned(path, AnswersFile, VERSION)


def rater_named(text: str) -> str:
    name = normalize("NFC", " ".join(text.split()))
    if not name:
        raise IbdError("Ratings carry a name. Give the rater's first.")
    if name.casefold() == CONSENSUS:
        raise IbdError(f"{name} is kept for what adjudication settles. Give another name.")
    return name
