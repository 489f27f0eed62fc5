"""The log of everything that people entered. Nothing in it is ever changed or removed.

An edit is a set of changes, and a change gives one key a value. What is in force is each key's
latest value, so ratings, labels and settings share one history and one undo.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from napari_ibd.study.database import Database

WHOLE_STUDY = ""
"""In place of a slide's fingerprint."""


@dataclass(frozen=True)
class Change:
    kind: str
    slide: str
    key: str
    value: Any
    """Anything that JSON holds. None takes the key's value away."""


@dataclass(frozen=True)
class Edit:
    number: int
    time: str
    author: str
    summary: str
    reverts: int | None


@dataclass(frozen=True)
class _Entered:
    """A value as JSON, with the edit that entered it. Undo and redo only bring one back."""

    value: str | None = None
    edit: int | None = None
    author: str | None = None


class _Past:
    """What one key held after each edit that changed it."""

    def __init__(self) -> None:
        self._held = {0: _Entered()}
        self._authors: dict[int, str] = {}

    def add(self, edit: int, author: str, reverts: int | None, value: str | None) -> None:
        self._held[edit] = self.before(reverts) if reverts else _Entered(value, edit, author)
        self._authors[edit] = author

    def before(self, edit: int) -> _Entered:
        return next(self._held[number] for number in reversed(self._held) if number < edit)

    def can_revert(self, edit: int) -> bool:
        last = next(reversed(self._held.values()))
        return last == self._held[edit] or last.author in (None, self._authors[edit])


class Journal:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(
        self, changes: Iterable[Change], author: str, summary: str, reverts: int | None = None
    ) -> int:
        """Put one edit on disk, whole or not at all, and return its number."""
        rows = [
            (c.kind, c.slide, c.key, None if c.value is None else json.dumps(c.value))
            for c in changes
        ]
        with self._database.writing() as connection:
            [edit] = connection.execute(
                "INSERT INTO edits VALUES (NULL, ?, ?, ?, ?) RETURNING id",
                (now(), author, summary, reverts),
            ).fetchone()
            connection.executemany(
                "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?)", [(edit, *row) for row in rows]
            )
        return int(edit)

    def in_force(self, kind: str, slide: str | None = None) -> list[Change]:
        """The latest change to each key that has a value, oldest first.

        A value that undo or redo brought back is as old as when it was entered.
        """
        where, values = ("", []) if slide is None else ("AND slide = ?", [slide])
        rows = self._database.read(
            f"""SELECT slide, key, value FROM changes AS own WHERE value IS NOT NULL AND id IN (
                SELECT max(id) FROM changes WHERE kind = ? {where} GROUP BY slide, key
            ) ORDER BY (
                SELECT max(old.id) FROM changes AS old JOIN edits ON edits.id = old.edit
                WHERE (old.kind, old.slide, old.key) = (own.kind, own.slide, own.key)
                AND old.value = own.value AND reverts IS NULL)""",
            kind,
            *values,
        )
        return [Change(kind, slide, key, json.loads(value)) for slide, key, value in rows]

    def edits(self, after: int = 0, author: str | None = None) -> list[Edit]:
        """Oldest first."""
        query = "SELECT * FROM edits WHERE id > ?1 AND (?2 IS NULL OR author = ?2) ORDER BY id"
        return [Edit(*row) for row in self._database.read(query, after, author)]

    def latest(self) -> int:
        return self._database.read("SELECT max(id) FROM edits")[0][0] or 0

    def touched(self, after: int, until: int) -> set[tuple[str, str]]:
        """The kind and the slide of every change in these edits."""
        query = "SELECT DISTINCT kind, slide FROM changes WHERE edit > ? AND edit <= ?"
        return {(kind, slide) for kind, slide in self._database.read(query, after, until)}

    def inverse(self, edit: int) -> list[Change]:
        """What gives each key of an edit its earlier value, unless another's has replaced it."""
        rows = self._database.read(
            """SELECT kind, slide, key, edit, author, reverts, value
            FROM changes JOIN edits ON edits.id = edit
            WHERE (kind, slide, key) IN (SELECT kind, slide, key FROM changes WHERE edit = ?)
            ORDER BY changes.id""",
            edit,
        )
        pasts: defaultdict[tuple[str, str, str], _Past] = defaultdict(_Past)
        for kind, slide, key, *step in rows:
            pasts[kind, slide, key].add(*step)
        return [
            Change(*key, json.loads(past.before(edit).value or "null"))
            for key, past in pasts.items()
            if past.can_revert(edit)
        ]

    def values(self, kind: str, slide: str = WHOLE_STUDY) -> dict[str, Any]:
        return {change.key: change.value for change in self.in_force(kind, slide)}

    def by_slide(self, kind: str, key: str) -> dict[str, Any]:
        return {change.slide: change.value for change in self.in_force(kind) if change.key == key}


def stamp(time: datetime) -> str:
    """As the journal writes times, which then compare as text."""
    return time.astimezone(UTC).isoformat(timespec="milliseconds")


def now() -> str:
    return stamp(datetime.now(UTC))
