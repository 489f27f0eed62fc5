"""The log of everything that people entered. Nothing in it is ever changed or removed.

An edit is a set of changes, and a change gives one key a value. What is in force is each key's
latest value, so ratings, labels and settings share one history and one undo.
"""

import json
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
        """The latest change to each key that has a value, oldest first."""
        where, values = ("", []) if slide is None else ("AND slide = ?", [slide])
        rows = self._database.read(
            f"""SELECT slide, key, value FROM changes WHERE value IS NOT NULL AND id IN (
                SELECT max(id) FROM changes WHERE kind = ? {where} GROUP BY slide, key
            ) ORDER BY id""",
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
        """What gives each key of an edit its earlier value, unless another person set it since."""
        rows = self._database.read(
            """SELECT kind, slide, key, (
                SELECT value FROM changes AS old
                WHERE (old.kind, old.slide, old.key) = (own.kind, own.slide, own.key)
                AND old.edit < ?1 ORDER BY old.id DESC LIMIT 1)
            FROM changes AS own WHERE edit = ?1 AND (SELECT author FROM edits WHERE id = ?1) = (
                SELECT author FROM changes AS last JOIN edits ON edits.id = last.edit
                WHERE (last.kind, last.slide, last.key) = (own.kind, own.slide, own.key)
                ORDER BY last.id DESC LIMIT 1)""",
            edit,
        )
        return [
            Change(kind, slide, key, text and json.loads(text)) for kind, slide, key, text in rows
        ]

    def values(self, kind: str, slide: str = WHOLE_STUDY) -> dict[str, Any]:
        return {change.key: change.value for change in self.in_force(kind, slide)}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
