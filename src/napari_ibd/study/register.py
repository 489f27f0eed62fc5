"""The slides of a study, which it holds by reference."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Row

import shapely

from napari_ibd.core.errors import MissingSlideError, SlideError, StudyError
from napari_ibd.core.values import AnyPath, Progress, Reporter, silent
from napari_ibd.slides.folders import is_slide
from napari_ibd.slides.slide import Slide, open_slide
from napari_ibd.study.database import Database


@dataclass(frozen=True)
class Entry:
    """What a study knows of a slide without opening it."""

    fingerprint: str
    name: str
    """The file's name, with its folder where two slides would share one."""
    path: Path
    width: int
    height: int
    mpp: float | None
    synthetic: bool
    beside_study: Path | None
    """Where the file is if it has moved together with the study."""

    @property
    def box(self) -> shapely.Geometry:
        """The whole slide, in level-0 pixels."""
        return shapely.box(0, 0, self.width, self.height)

    def open(self) -> Slide:
        path = self.beside_study if self.beside_study and not self.path.exists() else self.path
        if not path.exists():
            raise MissingSlideError(
                f"{self.path}: the slide has moved or is gone. "
                "Open it from its new place, and its results and ratings return."
            )
        slide = open_slide(path, self.mpp)
        if slide.fingerprint != self.fingerprint:
            raise SlideError(
                f"{path}: no longer the slide that the study knows. "
                "Put the original back, or add this file as a new slide."
            )
        return slide


type SlideKey = Slide | Entry | AnyPath
"""A slide, its entry, or its name, fingerprint or path."""


def relative_path(path: Path, folder: Path) -> str | None:
    """None on Windows for another drive."""
    with suppress(ValueError):
        return path.relative_to(folder, walk_up=True).as_posix()
    return None


class Register:
    def __init__(self, folder: Path, database: Database) -> None:
        self._folder = folder
        self._database = database

    def all(self) -> list[Entry]:
        return list(map(self._entry, self._database.read("SELECT * FROM slides ORDER BY rowid")))

    def find(self, key: SlideKey) -> Entry | None:
        text = key.fingerprint if isinstance(key, Slide | Entry) else str(key)
        rows = self._database.read("SELECT * FROM slides WHERE ?1 IN (fingerprint, name)", text)
        if (
            not rows
            and not isinstance(key, Slide | Entry)
            and Path(key).exists()
            and is_slide(Path(key))
        ):
            return self.find(open_slide(key))
        return self._entry(rows[0]) if rows else None

    def get(self, key: SlideKey) -> Entry:
        if (entry := self.find(key)) is None:
            name = key.path if isinstance(key, Slide | Entry) else key
            raise StudyError(f"{name}: not a slide of the study {self._folder}. Add it first.")
        return entry

    def add(self, slide: Slide) -> Entry:
        """Enter a slide, or note its new place or µm/px."""
        path = slide.path.resolve()
        if str(path).encode(errors="replace").decode() != str(path):
            raise SlideError(f"{path}: this name is not in UTF-8. Rename the file or its folder.")
        known = self.find(slide)
        if known and known.path == path and slide.mpp in (None, known.mpp):
            return known
        relative = relative_path(path, self._folder)
        names = (path.name, f"{path.parent.name}/{path.name}", f"{path.name} ({slide.fingerprint})")
        with self._database.writing() as connection:
            taken = "SELECT 1 FROM slides WHERE name = ? AND fingerprint != ?"
            name = next(
                name
                for name in names
                if not connection.execute(taken, (name, slide.fingerprint)).fetchone()
            )
            facts = (slide.width, slide.height, slide.mpp, slide.synthetic)
            connection.execute(
                """INSERT INTO slides VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
                ON CONFLICT DO UPDATE SET path = ?3, relative_path = ?4, mpp = coalesce(?7, mpp)""",
                (slide.fingerprint, name, str(path), relative, *facts),
            )
        return self.get(slide)

    def find_again(self, paths: Sequence[Path], progress: Reporter = silent) -> list[Entry]:
        """Note the new place of each of the study's slides among these files, by its content."""
        found = []
        for done, path in enumerate(paths):
            progress(Progress("Looking for slides", done, len(paths)))
            with suppress(SlideError):
                if known := self.find(open_slide(path)):
                    found.append(self.add(open_slide(path, known.mpp)))
        return found

    def _entry(self, row: Row) -> Entry:
        fingerprint, name, path, relative, width, height, mpp, synthetic = row
        beside = self._folder / relative if relative else None
        return Entry(fingerprint, name, Path(path), width, height, mpp, bool(synthetic), beside)
