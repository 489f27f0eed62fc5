"""What an import took and what it left, for telling the user."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import shorten

from napari_ibd.core.errors import IbdError

MOST_LISTED = 6


@dataclass
class Receipt:
    path: Path
    skipped: Counter[str]
    """By cause."""
    taken: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def text(self) -> str:
        """A line for each thing to know. If nothing was taken, that is an error."""
        causes = [f"{count} {cause}" for cause, count in self.skipped.most_common()]
        lines = [f"Skipped {listed(causes, '; ')}."] * bool(causes) + self.remarks
        if not self.taken:
            cause = " ".join(lines) or "It holds no annotations, ratings or patches."
            raise IbdError(" ".join(f"{self.path}: nothing was imported. {cause}".split()))
        return "\n".join([f"{self.path.name}: {' '.join(self.taken)}", *lines])


def listed(things: Iterable[str], separator: str = ", ") -> str:
    things = [shorten(thing, 200) for thing in things]
    rest = len(things) - MOST_LISTED
    return separator.join(things[:MOST_LISTED] + [f"and {rest} more"] * (rest > 0))
