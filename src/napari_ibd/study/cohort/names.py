"""What a file's name says of its patient, site and glass slide."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from napari_ibd.core.errors import CohortError

CHOC = re.compile(r"(?P<glass>(?P<patient>\d\d)_[A-Z]+_(?P<site>[A-Z]{2}))_[A-Z]+")
CHOC_SITES = {
    "TI": "terminal ileum",
    "CE": "cecum",
    "CA": "ascending colon",
    "CT": "transverse colon",
    "CD": "descending colon",
    "CS": "sigmoid colon",
    "RE": "rectum",
    "DD": "duodenum",
    "ST": "stomach",
    "ED": "distal esophagus",
    "EP": "proximal esophagus",
}
"""Inferred, as the set publishes no key with its images. Any other code stays as it is."""

type NameReader = Callable[[PurePosixPath], dict[str, str]]
"""From a path within the folder to its cells: none, where the name does not fit."""


def read_choc(path: PurePosixPath) -> dict[str, str]:
    """`01_A_CA_B` is section B of slide A, from the ascending colon of patient 01."""
    if not (parts := CHOC.fullmatch(path.stem)):
        return {}
    site = CHOC_SITES.get(parts["site"], parts["site"])
    return {"patient": parts["patient"], "site": site, "glass": parts["glass"]}


def pattern_reader(pattern: str) -> NameReader:
    """For a pattern such as `{hospital}/{patient}_{site}_*`, matched to the end of a path.

    No field may hold a character that divides fields, so that no name can be split two ways.
    """
    pieces = re.split(r"\{(\w+)\}", pattern.replace("\\", "/"))
    between, fields = pieces[::2], [field.casefold() for field in pieces[1::2]]
    if not fields or len(set(fields)) < len(fields) or "slide" in fields or "" in between[1:-1]:
        raise CohortError(
            f"The pattern {pattern!r} cannot be understood. Name each column once, "
            "with something between them: {patient}_{site}_*"
        )
    dividers = re.escape("".join(re.findall(r"[\W_]", "".join(between))).replace("*", ""))
    literals = [re.escape(text).replace(r"\*", "[^/]*") for text in between]
    expression = re.compile("(?:.*/)?" + f"([^/{dividers}]+)".join(literals), re.IGNORECASE)

    def read(path: PurePosixPath) -> dict[str, str]:
        parts = expression.fullmatch(str(path.with_suffix(""))) or expression.fullmatch(str(path))
        return dict(zip(fields, parts.groups(), strict=True)) if parts else {}

    return read
