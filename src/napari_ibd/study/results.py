"""Which stored stages make up each slide's result."""

import json
from contextlib import suppress
from pathlib import Path

import shapely

from napari_ibd.core.errors import StudyError
from napari_ibd.inference.scores import DAMAGED, Scores
from napari_ibd.study import store
from napari_ibd.study.database import RESULTS, Database
from napari_ibd.tissue.tissue import Tissue


class Results:
    """A cache: all of it can be made again from the slides. Slides are named by fingerprint."""

    def __init__(self, folder: Path, database: Database) -> None:
        self._folder = folder / RESULTS
        self._database = database

    def analysed(self) -> dict[str, int]:
        """For each slide with a result, a number that changes when it is analysed again."""
        return dict(self._database.read("SELECT slide, rowid FROM analyses"))

    def outlines(self, slide: str) -> list[shapely.Geometry]:
        """Its sections as last found, in order."""
        rows = self._database.read("SELECT outlines FROM analyses WHERE slide = ?", slide)
        return list(shapely.from_wkt(json.loads(rows[0][0]))) if rows else []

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
        if isinstance(stage, Tissue):
            store.write_tissue(self._path(slide, name), stage)
        else:
            store.write_scores(self._path(slide, name), stage)

    def publish(self, slide: str, name: str, tissue: Tissue, scores: dict[str, Scores]) -> None:
        """Make written stages the slide's result. Earlier models stay, for other findings."""
        listed = {key: [f.name for f in stage.findings] for key, stage in scores.items()}
        fresh = {finding for findings in listed.values() for finding in findings}
        outlines = [outline.wkt for outline in tissue.outlines]
        with self._database.writing() as connection:
            query = "SELECT scores FROM analyses WHERE slide = ? AND tissue = ?"
            for [earlier] in connection.execute(query, (slide, name)).fetchall():
                listed |= {k: f for k, f in json.loads(earlier).items() if f and not fresh & {*f}}
            # A grid with no model is a result only where there is no other.
            listed = {key: findings for key, findings in listed.items() if findings} or listed
            connection.execute(
                "INSERT OR REPLACE INTO analyses VALUES (?, ?, ?, ?)",
                (slide, name, json.dumps(outlines), json.dumps(listed)),
            )

    def read(self, slide: str, *, tables_only: bool = False) -> tuple[Tissue, list[Scores]] | None:
        for row in self._database.read("SELECT * FROM analyses WHERE slide = ?", slide):
            paths = [self._path(slide, name) for name in json.loads(row["scores"])]
            scores = [store.read_scores(path, tables_only=tables_only) for path in paths]
            return store.read_tissue(self._path(slide, row["tissue"])), scores
        return None

    def _path(self, slide: str, name: str) -> Path:
        return self._folder / Path(slide).name / Path(name).name
