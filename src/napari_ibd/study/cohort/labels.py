"""Which columns of a table are findings, and what their cells mean."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from napari_ibd.core.errors import CohortError
from napari_ibd.study.cohort.cohort import DETAILS

ABNORMAL = "abnormal"
KINDS_OF_ABNORMAL = ("active", "chronic", "granuloma")
KNOWN = (ABNORMAL, *KINDS_OF_ABNORMAL, "crohns")
RESERVED = ("slide", "section", "kind", "mpp", *DETAILS)
YES_OR_NO: dict[str, bool | None] = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0", "1,0"), True),
    **dict.fromkeys(("no", "n", "false", "0", "0.0", "0,0"), False),
}
EXAMPLE = "crohns=diagnosis:CD=yes,control=no,UC=skip"


@dataclass(frozen=True)
class LabelColumn:
    """How one finding is read. Names and words are in lower case."""

    column: str
    words: Mapping[str, bool | None]
    negative: str = ""

    def read(self, cell: str) -> bool | None:
        """None where the cell is empty or to be left out."""
        if cell and cell.casefold() not in self.words:
            remedy = "Write yes or no, leave it empty, or map the column's values with --map."
            raise CohortError(
                f"{self.column} is {cell!r}, which is no known label. "
                + (remedy if self.words is YES_OR_NO else "Map it to yes, no or skip.")
            )
        return self.words.get(cell.casefold())


def label_columns(
    table: pd.DataFrame, findings: Sequence[str], mapping: Sequence[str]
) -> dict[str, LabelColumn]:
    """By finding: those asked for or else all, and always those that are mapped."""
    mapped = dict(map(parse_mapping, mapping))
    names = [finding.casefold() for finding in findings]
    if not names:
        taken = {*RESERVED, *(reader.column for reader in mapped.values())}
        names = [n for n in table.columns if n not in taken and _is_finding(n, table[n])]
    elif ABNORMAL in table and set(names) & set(KINDS_OF_ABNORMAL):
        names.append(ABNORMAL)
    return {name: LabelColumn(name, YES_OR_NO) for name in names} | mapped


def parse_mapping(entry: str) -> tuple[str, LabelColumn]:
    meanings = YES_OR_NO | {"skip": None}
    parts = re.fullmatch(r"([^=]+)=([^=]+?):(.+=.+)", entry)
    # Only a comma after a meaning ends a pair, so that a diagnosis may hold one.
    found = re.findall(r"(.+?)=([^,=]*)(?:,|$)", parts[3]) if parts else []
    pairs = [(word.strip(), meaning.strip().casefold()) for word, meaning in found]
    words = {word.casefold(): meanings[meaning] for word, meaning in pairs if meaning in meanings}
    if not parts or not pairs or len(words) < len(pairs):
        raise CohortError(
            f"The mapping {entry!r} cannot be understood. "
            f"Give each value once, as yes, no or skip: {EXAMPLE}"
        )
    negative = ", ".join(word for word, meaning in pairs if meanings[meaning] is False)
    return parts[1].strip().casefold(), LabelColumn(parts[2].strip().casefold(), words, negative)


def _is_finding(name: str, cells: Iterable[str]) -> bool:
    """A slip of the keyboard must not hide a finding, nor a count or grade pass for one."""
    filled = [cell.casefold() for cell in cells if cell]
    odd = [cell for cell in filled if cell not in YES_OR_NO]
    numbers = any(re.fullmatch(r"-?[\d.,]+", cell) for cell in odd)
    return name in KNOWN or (len(filled) > len(odd) and 2 * len(odd) <= len(filled) and not numbers)
