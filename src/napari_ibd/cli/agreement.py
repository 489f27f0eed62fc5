from itertools import groupby
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from napari_ibd.cli.console import print_json
from napari_ibd.cli.options import Json

if TYPE_CHECKING:
    from napari_ibd.evaluation.agreement import Agreement

FIRST_KEYS = ("finding", "raters", "n", "kappa", "low", "high")


def agreement(
    source: Annotated[
        Path, Argument(metavar="TABLE_OR_STUDY", help="A ratings table, or a study's folder.")
    ],
    weights: Annotated[str | None, Option(help="For grades: linear or quadratic.")] = None,
    scale: Annotated[str | None, Option(help="All grades in order, such as 0,1,2,3,4.")] = None,
    against: Annotated[
        list[str] | None, Option(help="labels or model, as one more rater in a study.")
    ] = None,
    round: Annotated[str | None, Option(help="Count only this round of a study.")] = None,
    everything: Annotated[
        bool, Option("--all", help="Count a study's ratings that were not blind too.")
    ] = False,
    fleiss: Annotated[
        bool, Option("--fleiss", help="With --json, add an entry for three or more raters.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Measure how far raters agree: kappa for each finding and pair."""
    import napari_ibd as ibd

    found = ibd.agreement(
        source,
        weights,
        scale or (),
        fleiss=fleiss or not as_json,
        against=against or (),
        round=round,
        blind_only=not everything,
    )
    if as_json:
        print_json([dict.fromkeys(FIRST_KEYS) | vars(entry) for entry in found])
        return
    for finding, entries in groupby(found, lambda entry: entry.finding):
        print(finding)
        for entry in entries:
            print(indent(f"{entry.who}: {indent(_described(entry), '  ').lstrip()}\n", "  "))


def _described(entry: Agreement) -> str:
    import pandas as pd

    lines = [entry.verdict, *entry.lines()]
    if entry.confusion:
        table = pd.DataFrame(entry.confusion, entry.values, entry.values)
        lines.append(table.rename_axis(columns=" \\ ".join(entry.raters)).to_string())
    return "\n".join(lines)
