"""A study's results and ratings as tables, with `slide` and `patient` first."""

from collections.abc import Iterator

import pandas as pd

from napari_ibd.inference.aggregation import NOT_ASSESSED, Tally
from napari_ibd.study.study import DETAIL, Study

OWNERS = ["slide", "patient"]


def patients(study: Study) -> dict[str, str]:
    """By slide name; "" where it is not known."""
    known = study.journal.by_slide(DETAIL, "patient")
    return {entry.name: known.get(entry.fingerprint, "") for entry in study.slides()}


def result_tables(study: Study) -> Iterator[dict[str, pd.DataFrame]]:
    """`sections`, `fragments` and `patches` of one analysed slide after another."""
    owners = patients(study)
    for entry in study.slides():
        if result := study.result(entry, tables_only=True):
            yield {
                name: getattr(result, name)
                .assign(slide=entry.name, patient=owners[entry.name], mpp=result.tissue.frame.mpp)
                .set_index(OWNERS)
                .reset_index()
                for name in ("sections", "fragments", "patches")
            }


def ratings_table(study: Study) -> pd.DataFrame:
    table = study.ratings()
    table.insert(1, "patient", table["slide"].map(patients(study)))
    return table


def slide_calls(study: Study, sections: pd.DataFrame) -> pd.DataFrame:
    """A row for every slide, also for one with no tissue or no result."""
    return _tallies(pd.DataFrame(patients(study).items(), columns=OWNERS), sections)


def patient_calls(study: Study, sections: pd.DataFrame) -> pd.DataFrame:
    known = [patient for patient in dict.fromkeys(patients(study).values()) if patient]
    return _tallies(pd.DataFrame({"patient": known}), sections)


def _tallies(owners: pd.DataFrame, sections: pd.DataFrame) -> pd.DataFrame:
    key = owners.columns[0]
    groups = dict(list(sections.groupby(key)))
    own = [groups.get(owner, sections[:0]) for owner in owners[key]]
    table = owners.assign(sections=[len(group) for group in own])
    for column in sections.filter(regex="_call$"):
        tallies = [Tally.of(group[column].fillna(NOT_ASSESSED)) for group in own]
        for figure in ("positive", "assessed", "unfamiliar", "call"):
            name = f"{column.removesuffix('_call')}_{figure}"
            table[name] = [getattr(tally, figure) for tally in tallies]
    return table
