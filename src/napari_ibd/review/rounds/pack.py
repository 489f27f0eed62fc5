"""A round as a folder for a rater elsewhere: `pack.json`, and a TIFF for each code."""

from hashlib import sha256
from pathlib import Path
from typing import Literal

import shapely
from openslide import OpenSlide
from pydantic import Field

from napari_ibd.core.errors import IbdError, SlideError
from napari_ibd.core.values import AnyPath, Value
from napari_ibd.review.forms.form import Form
from napari_ibd.review.places import studies_folder
from napari_ibd.review.rounds.answers import AnswersFile, Filled, read_answers, read_versioned
from napari_ibd.review.rounds.cutout import CutOut
from napari_ibd.review.rounds.round import Coded, RoundId
from napari_ibd.slides.slide import open_slide

FILE = "pack.json"
VERSION = 1


class Manifest(Value):
    format: Literal["napari-ibd pack"] = "napari-ibd pack"
    version: int = VERSION
    round: RoundId
    form: Form
    showings: tuple[Coded, ...] = Field(min_length=1)


class Pack:
    """It is never written to, so it may be read-only, and passes no answers to its next rater."""

    def __init__(self, folder: AnyPath) -> None:
        self.folder = _folder_of(Path(folder)).resolve()
        if not self._holds(self.folder / FILE):
            raise IbdError(f"{self.folder}: no pack, as it holds no {FILE}. Ask for a new copy.")
        manifest = read_versioned(self.folder / FILE, Manifest, VERSION)
        self.id, self.form, self.showings = manifest.round, manifest.form, manifest.showings

    def cut_out(self, code: str) -> CutOut:
        path = image_path(self.folder, code)
        try:
            # Other formats name further files, which could lie anywhere.
            if self._holds(path) and OpenSlide.detect_format(path) == "generic-tiff":
                slide = open_slide(path)
                return CutOut(code, slide, shapely.box(0, 0, slide.width, slide.height))
        except IbdError:
            pass
        raise SlideError(f"{code}: missing from the pack, or damaged. Skip it, or copy it again.")

    def spelled(self, rater: str) -> str:
        return self._answers(rater).rater

    def filled(self, rater: str) -> dict[str, Filled]:
        return self._answers(rater).filled

    def keep(self, rater: str, code: str, filled: Filled) -> None:
        answers = AnswersFile(
            round=self.id, rater=rater, filled=self.filled(rater) | {code: filled}
        )
        answers.write(self._draft(rater))

    def not_blind(self, rater: str) -> int:
        """Only the study can tell, when it takes the answers."""
        return 0

    def finish(self, rater: str, path: AnyPath) -> None:
        """Write the file to send back. The rater can go on, and finish again."""
        self.answers_to_send(rater).write(Path(path))

    def answers_to_send(self, rater: str) -> AnswersFile:
        if not (answers := self._answers(rater)).filled:
            raise IbdError(f"{rater} has no answers to send yet. Rate something first.")
        return answers

    def _answers(self, rater: str) -> AnswersFile:
        draft = self._draft(rater)
        return read_answers(draft) if draft.exists() else AnswersFile(round=self.id, rater=rater)

    def _draft(self, rater: str) -> Path:
        name = f"{self.id}-{sha256(rater.casefold().encode()).hexdigest()[:12]}.json"
        return studies_folder().with_name("answers") / name

    def _holds(self, path: Path) -> bool:
        """A link may lead anywhere."""
        return path.is_file() and path.resolve().parent == self.folder


def image_path(folder: Path, code: str) -> Path:
    return folder / f"{code}.tiff"


def is_pack(path: AnyPath) -> bool:
    return (_folder_of(Path(path)) / FILE).is_file()


def _folder_of(path: Path) -> Path:
    """People also drop a file of the pack, or the folder that unzipping puts around it."""
    if not path.is_dir():
        return path.parent if path.is_file() else path
    inside = [own for own in path.glob("[!.]*") if own.name != "__MACOSX"]
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else path
