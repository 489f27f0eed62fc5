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

    def values(self, kind: str, slide: str = WHOLE_STUDY) -> dict[str, Any]:
        return {change.key: change.value for change in self.in_force(kind, slide)}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
