"""The folder that holds one piece of work: slides by reference, results and ratings."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import shapely

from napari_ibd.core.errors import StudyError
from napari_ibd.core.values import AnyPath
from napari_ibd.inference.result import Result
from napari_ibd.inference.scores import Scores
from napari_ibd.models.config import Rule
from napari_ibd.slides.slide import Slide, open_slide
from napari_ibd.study import ratings
from napari_ibd.study.database import FILE, Database
from napari_ibd.study.journal import WHOLE_STUDY, Change, Journal
from napari_ibd.study.ratings import Rating, Target
from napari_ibd.study.register import Entry, Register, SlideKey
from napari_ibd.study.results import Results
from napari_ibd.study.strokes import add_stroke, clear_strokes, strokes_of
from napari_ibd.tissue.edits import Edits
from napari_ibd.tissue.find import find_tissue
from napari_ibd.tissue.painting import Stroke
from napari_ibd.tissue.tissue import Tissue

DETAIL = "detail"
"""Journal kind: a slide's `patient`, `site`, `hospital` and `glass`, as text."""
LISTING = "listing"
"""Journal kind: a file's `name` in its cohort; a ready-cut image's `places` and `mpp` too."""
SECTIONS = "sections"
"""Journal kind: a slide's sections as a person redrew them, as WKT."""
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

    def stamp(self) -> int:
        """Changes whenever any program writes to the study, and costs next to nothing."""
        return self._database.stamp()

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
        if not stages or stages[0].frame.mpp != entry.mpp:
            return None  # Or it was made at a µm/px that has since been corrected.
        return self.as_result(entry, *stages)

    def as_result(self, slide: SlideKey, found: Tissue, scores: Sequence[Scores]) -> Result:
        """Stages as they were computed, with all that people have entered since."""
        entry = self.register.get(slide)
        edits, details = self.edits(entry.fingerprint), self.details(entry)
        tissue = edits.tissue(found)
        return Result(
            tissue,
            [replace(own, patches=edits.patches(own.patches, tissue)) for own in scores],
            entry.synthetic,
            details.get("site", ""),
            self.rules(),
            details.get("patient", ""),
            entry.fingerprint,
        )

    def edits(self, slide: str) -> Edits:
        strokes = strokes_of(self.journal, slide)[slide]
        return Edits(self._drawn(slide), ratings.restored(self.ratings_of(slide)), strokes)

    def paint(self, slide: SlideKey, area: shapely.Geometry, paint: str, author: str = "") -> None:
        """Paint a level-0 area of the mask as `tissue`, `no artifact`, or a kind of artifact."""
        if isinstance(slide, Slide):
            self.register.add(slide)
        add_stroke(self.journal, self.register.get(slide), Stroke(area, paint), author)

    def clear_paint(self, slide: SlideKey, author: str = "") -> None:
        clear_strokes(self.journal, self.register.get(slide), author)

    def outlines(self, slide: SlideKey) -> list[shapely.Geometry]:
        """A slide's sections in order: as redrawn, as analysed, or else as found now."""
        entry = self.register.get(slide)
        known = self._known_outlines(entry.fingerprint)
        return known or self.edits(entry.fingerprint).tissue(find_tissue(entry.open())).outlines

    def _known_outlines(self, slide: str) -> list[shapely.Geometry]:
        return list(self._drawn(slide)) or self.results.outlines(slide)

    def _drawn(self, slide: str) -> tuple[shapely.Geometry, ...]:
        return tuple(shapely.from_wkt(self.journal.values(SECTIONS, slide).get("", ())))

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
        target = self.target(slide, section, patch)
        self.record([target.rating(finding=finding, value=value, rater=rater, note=note)])

    def record(self, made: Sequence[Rating]) -> None:
        """One rater's ratings as one edit, in place of their earlier answers."""
        first, keys = made[0], {(rating.slide, rating.key) for rating in made}
        on_sections = [rating for rating in made if rating.scope == "section"]
        old = [r for r in self.superseded(on_sections) if (r.slide, r.key) not in keys]
        changes = [r.change(withdrawn=True) for r in old] + [rating.change() for rating in made]
        what = f"a {first.scope}" if len(made) == 1 else f"{len(made)} regions"
        if len({rating.slide for rating in made}) == 1 and (of := self.register.find(first.slide)):
            what += f" of {of.name}"
        self.journal.append(changes, first.rater, f"Rated {what}: {first.finding} {first.value}")

    def superseded(self, made: Sequence[Rating]) -> list[Rating]:
        """The ratings in force that answer the same questions, on any outline of a section."""
        found = []
        for slide in {rating.slide for rating in made}:
            outlines = self._known_outlines(slide)
            asked = {rating.question(outlines) for rating in made if rating.slide == slide}
            found += [old for old in self.ratings_of(slide) if old.question(outlines) in asked]
        return found

    def ratings_of(self, slide: str | None = None) -> list[Rating]:
        """Those in force, oldest first, of the slide with this fingerprint or of all."""
        return [
            Rating(slide=c.slide, **c.value) for c in self.journal.in_force(ratings.KIND, slide)
        ]

    def ratings(self) -> pd.DataFrame:
        names = self.journal.by_slide(LISTING, "name")
        names |= {entry.fingerprint: entry.name for entry in self.slides()}
        rows = []
        for slide, name in names.items():
            if found := self.ratings_of(slide):
                on_sections = any(rating.scope == "section" for rating in found)
                outlines = self.outlines(slide) if on_sections else self._known_outlines(slide)
                rows += [{"slide": name} | rating.row(outlines) for rating in found]
        table = pd.DataFrame(rows, columns=["slide", *ratings.COLUMNS])
        return table.astype(dict.fromkeys(["section", "x", "y", "size"], "Int64"))

    def target(
        self, slide: SlideKey, section: int | None = None, patch: tuple[int, int, int] | None = None
    ) -> Target:
        entry = self.register.get(slide)
        if patch is not None:
            x, y, size = map(round, patch)
            box = shapely.box(x, y, x + size, y + size)
            if size < 1 or not (box & entry.box).area:
                raise StudyError(f"{entry.name}: the patch {patch} does not lie on the slide.")
            return Target(entry.fingerprint, box)
        if section is None:
            return Target(entry.fingerprint, entry.box, "slide")
        outlines = self.outlines(entry)
        if not 1 <= section <= len(outlines):
            raise StudyError(f"{entry.name}: there is no section {section}, only {len(outlines)}.")
        return Target(entry.fingerprint, outlines[section - 1], "section")


def is_study(path: AnyPath) -> bool:
    return (Path(path) / FILE).is_file()


def open_study(folder: AnyPath, *, create: bool = True) -> Study:
    """The study in a folder, which is made if it is new."""
    if not create and not is_study(folder):
        raise StudyError(f"{folder}: no study, as there is no {FILE}. Give a study's folder.")
    return Study(Path(folder).resolve())


def as_study(study: Study | AnyPath) -> Study:
    """One that exists already."""
    return study if isinstance(study, Study) else open_study(study, create=False)
