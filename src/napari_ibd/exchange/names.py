"""What a study's slides are called in file names and in other people's tables."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from napari_ibd.core.errors import StudyError
from napari_ibd.core.files import file_name
from napari_ibd.study.register import Entry
from napari_ibd.study.study import LISTING, Study


def stems(entries: Iterable[Entry]) -> dict[Entry, str]:
    """Each slide's file name without its suffix, with its fingerprint where two would share one."""
    own = {entry: file_name(entry.path.stem) for entry in entries}
    counts = Counter(map(_plain, own.values()))
    return {
        entry: stem if counts[_plain(stem)] == 1 else f"{stem}-{entry.fingerprint[:8]}"
        for entry, stem in own.items()
    }


class Names:
    def __init__(self, study: Study) -> None:
        self.study, self.entries = study, study.slides()
        listed = study.journal.by_slide(LISTING, "name")
        self._exact = {entry.name: entry for entry in self.entries}
        self._loose: defaultdict[str, set[Entry]] = defaultdict(set)
        for entry, stem in stems(self.entries).items():
            spellings = entry.name, entry.path.name, entry.path.stem, listed.get(entry.fingerprint)
            for name in filter(None, (stem, *spellings)):
                self._loose[_plain(name)].add(entry)

    def find(self, name: str) -> Entry | None:
        """By its name, with or without folder and suffix, unless that fits several."""
        fitting = self._loose[_plain(name)] or self._loose[_plain(PureWindowsPath(name).name)]
        return self._exact.get(name) or (next(iter(fitting)) if len(fitting) == 1 else None)

    def named_by(self, path: Path) -> Entry | None:
        """The slide whose name the file's starts with, before a dot or QuPath's " - "."""
        ends = [found.start() for found in re.finditer(r"\.| - |$", path.name)]
        return next(filter(None, (self.find(path.name[:end]) for end in reversed(ends))), None)

    def slide_of(self, path: Path) -> Entry:
        """The slide that a file is named after, or else the study's only one."""
        if entry := self.named_by(path) or (len(self.entries) == 1 and self.entries[0]):
            return entry
        raise StudyError(
            f"{path}: named after no one slide of {self.study.folder}. Give its slide with --slide."
        )


def _plain(name: str) -> str:
    return normalize("NFC", name).casefold().replace("\\", "/")
