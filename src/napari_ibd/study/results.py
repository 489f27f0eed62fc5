"""Which stored stages make up each slide's result."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import shapely

from napari_ibd.core.errors import IbdError, StudyError
from napari_ibd.core.files import whole
from napari_ibd.inference.scores import DAMAGED, Scores
from napari_ibd.study import store
from napari_ibd.study.database import RESULTS, Database
from napari_ibd.tissue.tissue import Tissue


@dataclass(frozen=True)
class Listing:
    """A slide's result, by the names of its stages."""

    tissue: str
    outlines: list[str]
    """Its sections as WKT."""
    scores: dict[str, list[str]]
    """Each stage's findings."""

    @property
    def names(self) -> list[str]:
        return [self.tissue, *self.scores]


class Results:
    """A cache: all of it can be made again from the slides. Slides are named by fingerprint."""

    def __init__(self, folder: Path, database: Database) -> None:
        self._folder = folder / RESULTS
        self._database = database

    def analysed(self) -> dict[str, int]:
        """For each slide with a result, a number that changes when it is analysed again."""
        return dict(map(tuple, self._database.read("SELECT slide, rowid FROM analyses")))

    def listing(self, slide: str) -> Listing | None:
        query = "SELECT tissue, outlines, scores FROM analyses WHERE slide = ?"
        for tissue, outlines, scores in self._database.read(query, slide):
            return Listing(tissue, json.loads(outlines), json.loads(scores))
        return None

    def outlines(self, slide: str) -> list[shapely.Geometry]:
        """Its sections as last found, in order."""
        listing = self.listing(slide)
        return list(shapely.from_wkt(listing.outlines)) if listing else []

    def cached_tissue(self, slide: str, name: str) -> Tissue | None:
        with suppress(StudyError):
            return store.read_tissue(self._path(slide, name))
        return None

    def cached_scores(self, slide: str, name: str) -> Scores | None:
        """Not those that met damage: the file may have been mended since."""
        with suppress(StudyError):
            scores = store.read_scores(self._path(slide, name))
            if not (scores.patches.table["excluded"] == DAMAGED).any():
                return scores
        return None

    def write(self, slide: str, name: str, stage: Tissue | Scores) -> None:
        with _as_study_error():
            if isinstance(stage, Tissue):
                store.write_tissue(self._path(slide, name), stage)
            else:
                store.write_scores(self._path(slide, name), stage)

    def files(self, slide: str, names: Iterable[str]) -> dict[str, bytes]:
        """Those of these stages that are stored, as they lie on disk."""
        paths = {name: self._path(slide, name) for name in names}
        return {name: path.read_bytes() for name, path in paths.items() if path.is_file()}

    def write_files(self, slide: str, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            with _as_study_error(), whole(self._path(slide, name)) as draft:
                draft.write_bytes(content)

    def publish(self, slide: str, name: str, tissue: Tissue, scores: dict[str, Scores]) -> None:
        listed = {key: [f.name for f in stage.findings] for key, stage in scores.items()}
        self.enter(slide, Listing(name, [outline.wkt for outline in tissue.outlines], listed))

    def enter(self, slide: str, listing: Listing) -> None:
        """Make written stages the slide's result. Earlier models stay, for other findings."""
        name, listed = listing.tissue, dict(listing.scores)
        fresh = {finding for findings in listed.values() for finding in findings}
        with self._database.writing() as connection:
            query = "SELECT scores FROM analyses WHERE slide = ? AND tissue = ?"
            for [earlier] in connection.execute(query, (slide, name)).fetchall():
                listed |= {k: f for k, f in json.loads(earlier).items() if f and not fresh & {*f}}
            # A grid with no model is a result only where there is no other.
            listed = {key: findings for key, findings in listed.items() if findings} or listed
            connection.execute(
                "INSERT OR REPLACE INTO analyses VALUES (?, ?, ?, ?)",
                (slide, name, json.dumps(listing.outlines), json.dumps(listed)),
            )

    def read(self, slide: str, *, tables_only: bool = False) -> tuple[Tissue, list[Scores]] | None:
        if listing := self.listing(slide):
            paths = [self._path(slide, name) for name in listing.scores]
            scores = [store.read_scores(path, tables_only=tables_only) for path in paths]
            return store.read_tissue(self._path(slide, listing.tissue)), scores
        return None

    def _path(self, slide: str, name: str) -> Path:
        return self._folder / Path(slide).name / Path(name).name


@contextmanager
def _as_study_error() -> Iterator[None]:
    """So that work on many slides stops at a full disk, and does not blame each slide in turn."""
    try:
        yield
    except IbdError as error:
        raise StudyError(str(error)) from error
