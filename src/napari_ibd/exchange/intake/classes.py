"""Which finding, and which answer, another program's class stands for."""

import re
from collections.abc import Iterable, Mapping
from unicodedata import normalize

from napari_ibd.core.errors import IbdError
from napari_ibd.exchange.readers.contents import UNCLASSIFIED
from napari_ibd.review.corrections import findings_of
from napari_ibd.study.cohort.labels import KNOWN
from napari_ibd.study.ratings import ARTIFACT
from napari_ibd.study.register import Entry
from napari_ibd.study.study import Study

SKIP = "skip"
LONGEST = 200
AS_WORDS: dict[str | int, str] = {0: "no", 1: "yes"}

type Meaning = tuple[str, str | int]
"""A finding and a value."""


class Skipped(Exception):
    """One annotation or row is left out. The message is the cause, to follow a count."""


def parse_mapping(entries: Iterable[str]) -> dict[str, str]:
    """From the command line's CLASS=FINDING."""
    pairs = [entry.rpartition("=")[::2] for entry in entries]
    if not all(name.strip() and meaning.strip() for name, meaning in pairs):
        raise IbdError("Give each --map as CLASS=FINDING, CLASS=FINDING:no or CLASS=skip.")
    return dict(pairs)


def known_findings(study: Study, entries: Iterable[Entry]) -> list[str]:
    """The study's own, and those of the models that ran on these slides."""
    listings = filter(None, (study.results.listing(entry.fingerprint) for entry in entries))
    scored = [name for listing in listings for own in listing.scores.values() for name in own]
    return list(dict.fromkeys([*scored, *findings_of(study), *KNOWN, ARTIFACT]))


class Classes:
    """Case counts for nothing: a finding that the study knows keeps the study's spelling."""

    def __init__(self, mapping: Mapping[str, str], known: Iterable[str]) -> None:
        self._mapping = {_plain(name): meaning for name, meaning in mapping.items()}
        self._spelling = {_plain(name): name for name in reversed(list(known))}

    def maps(self, label: str) -> bool:
        return bool({_plain(label), _plain(split(label)[0])} & self._mapping.keys())

    def finding(self, name: str) -> Meaning:
        """Of a name that is only a finding's, and has no answer in it."""
        if not name or _plain(name) in self._mapping:
            return self.meaning(name)
        return self._spelled(name), "yes"

    def meaning(self, label: str, name: str = "") -> Meaning:
        """Of a class, or of something that has only a name."""
        finding, value = split(label)
        keys = [label] if label else [name, UNCLASSIFIED]
        if mapped := next(filter(None, (self._mapping.get(_plain(key)) for key in keys)), None):
            finding, value = split(mapped)
        elif mapped := label and self._mapping.get(_plain(finding)):
            finding, meant = split(mapped)
            value = answer_for(finding, meant, value)
        elif not label:
            raise Skipped(
                f"of no class but named {name!r}, which --map can give a finding"
                if name
                else "of no class, which --finding can give one"
            )
        elif label.endswith("*"):
            raise Skipped(f"of the class {label}, which QuPath ignores too")
        if mapped and _plain(mapped) == SKIP:
            raise Skipped(f"of {label or name or 'no class'}, as asked")
        return self._spelled(finding), value

    def _spelled(self, finding: str) -> str:
        if not 0 < len(finding) <= LONGEST:
            raise Skipped(f"with a finding that is blank or over {LONGEST} letters long")
        return self._spelling.setdefault(_plain(finding), finding)


def split(label: str) -> Meaning:
    """A class is a yes, unless it ends in an answer, as `active: no` and `nancy: 3` do."""
    label = " ".join(normalize("NFC", label).split())
    if found := re.fullmatch(r"(?ai)(.+?) ?: ?(yes|no|unsure|-?\d{1,18})", label):
        return found[1], as_value(found[2].lower())
    return label, "yes"


def answer_for(finding: str, meant: str | int, given: str | int) -> str | int:
    """What the answer `given` for a class says of a finding, if the class stands for `meant`."""
    if meant == "yes" or given == "unsure":
        return given
    if (word := AS_WORDS.get(given, given)) == "yes":
        return meant
    if word == meant == "no":
        return "yes"
    raise Skipped(f"answered {given} for what means {finding}: {meant}, which says nothing of it")


def as_value(text: str) -> str | int:
    return int(text) if re.fullmatch(r"(?a)-?\d{1,18}", text) else text


def _plain(name: str) -> str:
    return " ".join(normalize("NFC", name).casefold().split())
