"""What is wrong with a cohort, gathered so that all of it can be told at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from napari_ibd.core.errors import CohortError


@dataclass(frozen=True)
class Problem:
    text: str
    row: int | None = None
    """As the spreadsheet numbers it."""
    slide: str = ""
    """The name of the slide that it spoils; "" where it spoils the whole cohort."""

    def __str__(self) -> str:
        return self.text if self.row is None else f"row {self.row}: {self.text}"

    def line(self, source: Path) -> str:
        return f"{source}{':' if self.row is None else ','} {self}"


def refuse(source: Path, problems: Sequence[Problem]) -> None:
    """Raise for any problems. The first line stands alone, and the rest follow by row."""
    if not problems:
        return
    first, *rest = sorted(dict.fromkeys(problems), key=lambda problem: problem.row or 0)
    count = f" (The first of {len(rest) + 1} problems.)" if rest else ""
    raise CohortError("\n  ".join([first.line(source) + count, *map(str, rest)]))
