"""The folder that holds one piece of work: slides by reference, results and ratings."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import shapely
from pydantic import ValidationError

from napari_ibd.core.errors import StudyError, in_brief
from napari_ibd.core.values import AnyPath
from napari_ibd.inference.result import Result
from napari_ibd.models.config import Rule
from napari_ibd.slides.slide import Slide, open_slide
from napari_ibd.study import ratings
from napari_ibd.study.database import FILE, Database
from napari_ibd.study.journal import WHOLE_STUDY, Change, Journal
from napari_ibd.study.ratings import Rating
from napari_ibd.study.register import Entry, Register, SlideKey
from napari_ibd.study.results import Results
from napari_ibd.tissue.find import find_tissue

DETAIL = "detail"
"""Journal kind: a slide's `patient`, `site`, `hospital` and `glass`, as text."""
RULE = "rule"
"""Journal kind: by finding, the rule that the user chose in place of the model's."""


class Study:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._database = database = Database(folder)
        self.journal = Journal(database)
        self.register = Register(folder, database)
        self.results = Results(folder, database)

    def __repr__(self) -> str:
        return f"Study({str(self.folder)!r})"

    def slides(self) -> list[Entry]:
        return self.register.all()

    def add(self, path: AnyPath, mpp: float | None = None) -> Slide:
        """Open a file as a slide of this study, which remembers a µm/px that was once given."""
        slide = open_slide(path, mpp)
        if mpp is None and (known := self.register.find(slide)) and known.mpp != slide.mpp:
            slide = open_slide(path, known.mpp)
        self.register.add(slide)
        return slide

    def details(self, slide: SlideKey) -> dict[str, str]:
        return self.journal.values(DETAIL, self.register.get(slide).fingerprint)

    def describe(self, slides: SlideKey | list[SlideKey], author: str = "", **details: str) -> None:
        """Set the `patient`, `site`, `hospital` or `glass` of a slide, or of several."""
        entries = list(map(self.register.get, slides if isinstance(slides, list) else [slides]))
        changes = [
            Change(DETAIL, entry.fingerprint, key, text or None)
            for entry in entries
            for key, text in details.items()
            if text != self.details(entry).get(key, "")
        ]
        if changes:
            whose = entries[0].name if len(entries) == 1 else f"{len(entries)} slides"
            self.journal.append(changes, author, f"Set {', '.join(details)} of {whose}")

    def rules(self) -> dict[str, Rule]:
        return {finding: Rule(**rule) for finding, rule in self.journal.values(RULE).items()}

    def set_rule(self, finding: str, rule: Rule | None, author: str = "") -> None:
        """Call a finding by this rule on every slide; with None, by the model's own again."""
        change = Change(RULE, WHOLE_STUDY, finding, rule and rule.model_dump())
        self.journal.append([change], author, f"Set the rule for {finding}")

    def recall(self, key: str, default: Any = None) -> Any:
        rows = self._database.read("SELECT value FROM state WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else default

    def remember(self, key: str, value: Any) -> None:
        """Keep something that is nobody's work and has no history, such as the last place seen."""
        with self._database.writing() as connection:
            connection.execute("REPLACE INTO state VALUES (?, ?)", (key, json.dumps(value)))

    def result(self, slide: SlideKey, *, tables_only: bool = False) -> Result | None:
        """The stored result, with no need of the slide's file or the models."""
        entry = self.register.get(slide)
        stages = self.results.read(entry.fingerprint, tables_only=tables_only)
        if stages and stages[0].frame.mpp != entry.mpp:
            return None  # It was made at a µm/px that has since been corrected.
        site = self.details(entry).get("site", "")
        return stages and Result(*stages, entry.synthetic, site, self.rules())

    def outlines(self, slide: SlideKey) -> list[shapely.Geometry]:
        """A slide's sections in order: as analysed, or else found now."""
        entry = self.register.get(slide)
        return self.results.outlines(entry.fingerprint) or find_tissue(entry.open()).outlines

    def rate(
        self,
        slide: SlideKey,
        *,
        finding: str,
        value: bool | int | str,
        rater: str,
        section: int | None = None,
        patch: tuple[int, int, int] | None = None,
        note: str = "",
    ) -> None:
        """Rate a section, a patch (x, y, size), or with neither the whole slide."""
        if isinstance(slide, Slide):
            self.register.add(slide)
        entry = self.register.get(slide)
        scope, polygon = self._region(entry, section, patch)
        answer = {"finding": finding, "value": value, "rater": rater, "note": note}
        try:
            where = {"slide": entry.fingerprint, "scope": scope, "polygon": polygon.wkt}
            rating = Rating.model_validate(where | answer)
        except ValidationError as error:
            raise StudyError(f"{entry.name}: not rated ({in_brief(error)}).") from error
        summary = f"Rated a {scope} of {entry.name}: {rating.finding} {rating.value}"
        self.journal.append([rating.change()], rating.rater, summary)

    def ratings_of(self, slide: str | None = None) -> list[Rating]:
        """Those in force, oldest first, of the slide with this fingerprint or of all."""
        return [
            Rating(slide=c.slide, **c.value) for c in self.journal.in_force(ratings.KIND, slide)
        ]

    def ratings(self) -> pd.DataFrame:
        rows = []
        for entry in self.slides():
            if found := self.ratings_of(entry.fingerprint):
                outlines = self.results.outlines(entry.fingerprint)
                if not outlines and any(rating.scope == "section" for rating in found):
                    outlines = self.outlines(entry)
                rows += [{"slide": entry.name} | rating.row(outlines) for rating in found]
        table = pd.DataFrame(rows, columns=["slide", *ratings.COLUMNS])
        return table.astype(dict.fromkeys(["section", "x", "y", "size"], "Int64"))

    def _region(
        self, entry: Entry, section: int | None, patch: tuple[int, int, int] | None
    ) -> tuple[str, shapely.Geometry]:
        slide = shapely.box(0, 0, entry.width, entry.height)
        if patch is not None:
            x, y, size = map(round, patch)
            box = shapely.box(x, y, x + size, y + size)
            if size < 1 or not box.intersection(slide).area:
                raise StudyError(f"{entry.name}: the patch {patch} does not lie on the slide.")
            return "patch", box
        if section is None:
            return "slide", slide
        outlines = self.outlines(entry)
        if not 1 <= section <= len(outlines):
            raise StudyError(f"{entry.name}: there is no section {section}, only {len(outlines)}.")
        return "section", outlines[section - 1]


def is_study(path: AnyPath) -> bool:
    return (Path(path) / FILE).is_file()


def open_study(folder: AnyPath, *, create: bool = True) -> Study:
    """The study in a folder, which is made if it is new."""
    if not create and not is_study(folder):
        raise StudyError(f"{folder}: no study, as there is no {FILE}. Give a study's folder.")
    return Study(Path(folder).resolve())
