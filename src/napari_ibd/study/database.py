"""`study.sqlite`: its tables, and safe access from any thread or process."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from napari_ibd.core.errors import StudyError

FILE = "study.sqlite"
RESULTS = "analyses"
FORMAT = 1
WAIT_S = 30
RESTORE = "Restore it from a backup."
SCHEMA = (
    """CREATE TABLE slides (
        fingerprint TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE,
        path TEXT NOT NULL, relative_path TEXT,
        width INTEGER NOT NULL, height INTEGER NOT NULL, mpp REAL, synthetic INTEGER NOT NULL)""",
    """CREATE TABLE analyses (
        slide TEXT PRIMARY KEY, tissue TEXT NOT NULL, outlines TEXT NOT NULL,
        scores TEXT NOT NULL)""",
    """CREATE TABLE edits (
        id INTEGER PRIMARY KEY, time TEXT NOT NULL, author TEXT NOT NULL, summary TEXT NOT NULL,
        reverts INTEGER REFERENCES edits)""",
    """CREATE TABLE changes (
        id INTEGER PRIMARY KEY, edit INTEGER NOT NULL REFERENCES edits,
        kind TEXT NOT NULL, slide TEXT NOT NULL, key TEXT NOT NULL, value TEXT)""",
    "CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE INDEX changes_by_key ON changes (kind, slide, key, id)",
    "CREATE INDEX changes_by_edit ON changes (edit)",
    f"PRAGMA user_version = {FORMAT}",
)


class Database:
    """Each use has a connection of its own, so a command can run beside an open window.

    The journal is SQLite's default one, as a write-ahead log is unsafe on network drives.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE
        # An empty file beside that folder has lost its ratings, and must not pass for new.
        if not self._version() and not (folder / RESULTS).exists():
            self._create()
        version = self._version()
        if version > FORMAT:
            raise StudyError(f"{folder}: made by a newer napari-ibd. Upgrade to open this study.")
        if version < 1 or self._is_cut():
            raise StudyError(f"{self.path}: missing or cut short. {RESTORE}")

    def read(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._connection("read") as connection:
            return connection.execute(query, values).fetchall()

    def stamp(self) -> int:
        return self.path.stat().st_mtime_ns if self.path.exists() else 0

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on disk when the block ends."""
        with self._connection("written") as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            connection.execute("COMMIT")

    def _version(self) -> int:
        return self.read("PRAGMA user_version")[0][0] if self.path.exists() else 0

    def _is_cut(self) -> bool:
        """SQLite notices a lost page, but reads the lost end of one as zeros."""
        with self._connection("read") as connection:
            connection.execute("BEGIN")  # With the next line, it keeps writers out.
            connection.execute("SELECT count(*) FROM sqlite_schema").fetchone()
            [page] = connection.execute("PRAGMA page_size").fetchone()
            return bool(self.path.stat().st_size % page)

    def _create(self) -> None:
        """Another process may be doing the same, so look again once it is our turn."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch()
            with self.writing() as connection:
                if not connection.execute("SELECT * FROM sqlite_schema").fetchone():
                    for statement in SCHEMA:
                        connection.execute(statement)
            self.path.with_name(RESULTS).mkdir(exist_ok=True)
        except OSError as error:
            raise StudyError(
                f"{self.path.parent}: no study can be made here ({error.strerror}). "
                "Choose another folder."
            ) from error

    @contextmanager
    def _connection(self, verb: str) -> Iterator[sqlite3.Connection]:
        try:
            if not self.path.is_file():
                raise sqlite3.OperationalError("it is gone")
            with closing(sqlite3.connect(self.path, timeout=WAIT_S, autocommit=True)) as connection:
                connection.row_factory = sqlite3.Row
                yield connection
        except sqlite3.DatabaseError as error:
            damaged = type(error) is sqlite3.DatabaseError
            remedy = RESTORE if damaged else "Check its drive's free space and your access to it."
            raise StudyError(f"{self.path}: cannot be {verb} ({error}). {remedy}") from error
