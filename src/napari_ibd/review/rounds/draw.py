"""Drawing a round from a study."""

import secrets
from collections.abc import Sequence
from itertools import count as numbers
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field, ValidationError

from napari_ibd.core.errors import StudyError, in_brief
from napari_ibd.core.values import AnyPath, Reporter, Value, silent
from napari_ibd.core.words import counted
from napari_ibd.inference.aggregation import NO, YES
from napari_ibd.review.forms.form import Form, load_form, yes_no_form
from napari_ibd.review.rounds.pool import UNKNOWN, Pool
from napari_ibd.review.rounds.round import Round, Showing, rounds_of
from napari_ibd.study.study import Study, as_study

LETTERS = "BCDFGHJKLMNPQRSTVWXZ23456789"
"""No vowels, so a code spells no name, and nothing that reads as another letter."""
DETAILS = ("site", "patient")
PLURALS = {"section": "sections", "slide": "slides", "patch": "patches"}


class _Sampling(Value):
    scope: Literal["section", "slide", "patch"]
    abnormal: bool
    count: int | None = Field(ge=1)
    balance: str
    repeats: int = Field(ge=0)
    seed: int = Field(ge=0)


def new_round(
    study: Study | AnyPath,
    name: str | None = None,
    *,
    form: Form | AnyPath | None = None,
    findings: Sequence[str] = (),
    scope: str = "section",
    abnormal: bool = False,
    count: int | None = None,
    balance: str = "",
    repeats: int = 0,
    seed: int = 0,
    progress: Reporter = silent,
) -> Round:
    """Draw a round, and keep it in the study.

    It asks `form`, or else yes or no for `findings`. With `abnormal` it draws only from abnormal
    slides. A sample of `count` can be balanced by "site", "patient" or a finding's name.
    `repeats` of those drawn are shown a second time, under another code.
    """
    study = as_study(study)
    given = {"scope": scope, "abnormal": abnormal, "count": count, "repeats": repeats, "seed": seed}
    try:
        how = _Sampling.model_validate(given | {"balance": balance.strip().casefold()})
    except ValidationError as error:
        raise StudyError(f"No round was drawn ({in_brief(error)}).") from error
    _free_name(study, name)
    asked = _form(form, findings)
    drawn, sampling = _sample(study, how, progress)
    made = Round(
        id=secrets.token_hex(16),
        name=_free_name(study, name),  # Again, as drawing can take minutes.
        form=asked,
        scope=how.scope,
        sampling=sampling,
        showings=_showings(drawn, how),
    )
    study.journal.append([made.change()], "", f"Drew the round {made.name}")
    return made


def _free_name(study: Study, name: str | None) -> str:
    taken, name = rounds_of(study), (name or "").strip()
    if name in taken:
        raise StudyError(f"{study.folder}: already has a round {name!r}. Give another name.")
    return name or next(own for n in numbers(1) if (own := f"round-{n}") not in taken)


def _form(form: Form | AnyPath | None, findings: Sequence[str]) -> Form:
    if findings and form is not None:
        raise StudyError("A round asks either a form or findings. Give only one of the two.")
    if isinstance(form, Form):
        return form
    return yes_no_form(findings) if findings else load_form(form or "findings")


def _sample(study: Study, how: _Sampling, progress: Reporter) -> tuple[pd.DataFrame, str]:
    if how.balance and not how.count:
        raise StudyError("Only a sample can be balanced. Say how many to draw.")
    pool, finding = Pool(study, how.scope), "" if how.balance in DETAILS else how.balance
    entries, source = pool.abnormal() if how.abnormal else (study.slides(), "")
    # By fingerprint, so that the seed alone decides, and not the order in which slides came.
    table = pool.table(sorted(entries, key=lambda entry: entry.fingerprint), finding, progress)
    drawn = table.sample(frac=1, random_state=how.seed)
    if how.balance:
        drawn = _balanced(drawn, how.balance, study)
    drawn = drawn[: how.count]
    of = f"{len(table)} {PLURALS[how.scope]}"
    every = f"All {of}" if len(table) > 1 else f"The only {how.scope}"
    parts = [every if len(drawn) == len(table) else f"A sample of {len(drawn)} of {of}"]
    if how.abnormal:
        parts.append(f"only of slides that are abnormal by {source}")
    if pool.unusable:
        parts.append(f"without {counted(pool.unusable, 'slide')} that cannot be analysed")
    if len(drawn) < len(table):
        parts += _balance_in_words(drawn, how.balance, pool.source(finding))
        parts.append(f"seed {how.seed}")
    if how.repeats:
        parts.append(f"{how.repeats} of them shown twice")
    return drawn, f"{', '.join(parts)}."


def _balanced(shuffled: pd.DataFrame, by: str, study: Study) -> pd.DataFrame:
    """One of each group in turn, so that the others fill in once a group runs out."""
    column = by if by in DETAILS else "value"
    known = shuffled[column] != UNKNOWN if by in DETAILS else shuffled[column].isin((YES, NO))
    if not known.any():
        remedy = "Enter it" if by in DETAILS else "Add labels or run a model for it"
        raise StudyError(f"{study.folder}: {by} is known for no slide. {remedy}, to balance by it.")
    usable = shuffled if by in DETAILS else shuffled[known]
    return usable.iloc[np.argsort(usable.groupby(column).cumcount(), kind="stable")]


def _balance_in_words(drawn: pd.DataFrame, by: str, source: str) -> list[str]:
    if not by or by in DETAILS:
        return [f"balanced by {by}"] * bool(by)
    yes, no = ((drawn["value"] == value).sum() for value in (YES, NO))
    return [f"balanced by {source} for {by} ({yes} yes, {no} no)"]


def _showings(drawn: pd.DataFrame, how: _Sampling) -> tuple[Showing, ...]:
    """An original is in the first of three parts and its repeat in the last, among the rest."""
    if how.repeats > len(drawn):
        raise StudyError(
            f"Only {len(drawn)} {PLURALS[how.scope]} were drawn. Ask for no more repeats than that."
        )
    rows = list(drawn.sample(frac=1, random_state=how.seed).itertuples())
    twice, once = rows[: how.repeats], rows[how.repeats :]
    placed = [(row, part, part == 2) for part in (0, 2) for row in twice]
    placed += [(row, (n + 1) % 3 if twice else 0, False) for n, row in enumerate(once)]
    showings = [
        Showing(
            code=code,
            site=row.site,
            part=part,
            slide=row.slide,
            polygon=row.polygon.wkt,
            tissue=row.tissue.wkt if row.tissue else "",
            repeat=repeat,
        )
        for code, (row, part, repeat) in zip(_codes(len(placed)), placed, strict=True)
    ]
    return tuple(sorted(showings, key=lambda showing: showing.code))


def _codes(count: int) -> list[str]:
    """Not from the seed, which is printed, and would give them away."""
    codes: dict[str, None] = {}
    while len(codes) < count:
        codes["".join(secrets.choice(LETTERS) for _ in range(5))] = None
    return list(codes)
