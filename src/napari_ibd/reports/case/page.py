"""From a study to its page."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import date
from difflib import get_close_matches
from pathlib import Path

from napari_ibd.core.errors import IbdError, StudyError
from napari_ibd.core.values import AnyPath, Progress, Reporter, silent
from napari_ibd.evaluation.agreement import Agreement
from napari_ibd.reports.case.calls import Call, by_patient, findings_in, gravity
from napari_ibd.reports.case.detail import detail
from napari_ibd.reports.case.methods import Method, methods_of
from napari_ibd.reports.case.names import Names
from napari_ibd.reports.page import write_page
from napari_ibd.review.agreement import Rated
from napari_ibd.review.sheet import Sheet
from napari_ibd.review.worklist import Item, Summary
from napari_ibd.study.study import Study, as_study


def report(
    study: Study | AnyPath,
    out: AnyPath,
    *,
    patient: str | None = None,
    codes: bool = False,
    detailed: int = 50,
    progress: Reporter = silent,
) -> Path:
    """Write one HTML page for a study, or for one `patient` in it.

    Every slide has its calls there, and the `detailed` worst have sections and pictures too.
    With `codes` it names nobody, and their key is kept in the study's folder.
    """
    study = as_study(study)
    if (out := Path(out)).suffix.lower() not in (".html", ".htm"):
        raise IbdError(f"{out}: a report is a web page. End its name with .html.")
    items, names = _items(study, patient), Names.of(study, codes)
    methods = _summarise(study, items, progress)
    worst, details = sorted(items, key=gravity)[: max(detailed, 0)], {}
    for done, item in enumerate(worst, 1):
        details[item.entry.fingerprint] = detail(study, item, names)
        progress(Progress("Drawing slides", done, len(worst)))
    patients = {names("patient", name): own for name, own in by_patient(items).items()}
    if codes:
        names.write_key(study)
    whose = f"Study {names.free(study.folder.name, 'report')}"
    write_page(
        out,
        "case.html",
        whose if patient is None else f"Patient {names('patient', patient)}",
        synthetic=any(item.entry.synthetic for item in items),
        whole=patient is None,
        today=date.today(),
        patients=dict(sorted(patients.items(), key=lambda pair: (not pair[0], pair[0]))),
        items=items,
        details=details,
        methods=methods,
        agreement=_agreement(study, names),
        names=names,
        call_of=Call.of_slides,
        findings_in=findings_in,
    )
    return out


def _items(study: Study, patient: str | None) -> list[Item]:
    entries = sorted(study.slides(), key=lambda entry: entry.name)
    if not (items := [Item(entry, study.details(entry)) for entry in entries]):
        raise StudyError(f"{study.folder}: holds no slides. Analyse some first.")
    if patient is None:
        return items
    patients = {name: own for name, own in by_patient(items).items() if name}
    if patient not in patients:
        near = ", ".join(get_close_matches(patient, patients, cutoff=0))
        remedy = f"The nearest: {near}." if near else "Name the slides' patients first."
        raise StudyError(f"{study.folder}: there is no patient {patient!r}. {remedy}")
    return patients[patient]


def _summarise(study: Study, items: list[Item], progress: Reporter) -> Counter[Method]:
    """Give each item its summary, and count the slides that each method made."""
    methods = Counter[Method]()
    for done, item in enumerate(items, 1):
        with suppress(StudyError):  # Its row says that there is no result, and its detail why.
            if result := study.result(item.entry, tables_only=True):
                item.summary = Summary.of(Sheet(result, study.ratings_of(item.entry.fingerprint)))
                methods.update(methods_of(result))
        progress(Progress("Reading results", done, len(items)))
    return methods


def _agreement(study: Study, names: Names) -> list[Agreement]:
    """Of blind ratings, with the model where it can join them; failing those, of all ratings."""
    blind, found = Rated(study), list[Agreement]()
    for rated, against in [(blind, ["model"]), (blind, []), (Rated(study, blind_only=False), [])]:
        with suppress(IbdError):
            found = found or rated.agreement(against=against, fleiss=True)
    found = [entry for entry in found if entry.n]
    if not names.coded:
        return found
    rounds = re.compile("|".join(re.escape(f" ({name})") for name in blind.rounds))
    people = {rating.rater for rating in study.ratings_of()}
    return [
        replace(
            entry,
            raters=tuple(names("rater", r) if r in people else r for r in entry.raters),
            sampling=rounds.sub("", entry.sampling),
        )
        for entry in found
    ]
