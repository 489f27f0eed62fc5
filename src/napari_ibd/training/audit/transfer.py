"""Models trained at some hospitals, and how they do at each."""

from collections.abc import Iterator, Sequence
from shutil import rmtree

import pandas as pd

from napari_ibd.core.values import Reporter
from napari_ibd.evaluation.cases import Sections
from napari_ibd.evaluation.metrics import measure
from napari_ibd.training.audit.design import Design
from napari_ibd.training.fits import Fitter
from napari_ibd.training.folds import Fold
from napari_ibd.training.remedies import comparable

FIGURES = ["auc", "balanced_accuracy", "accuracy"]

type Hospitals = tuple[str, ...]


def transfer(
    fitter: Fitter, design: Design, sources: Sequence[Hospitals], progress: Reporter
) -> pd.DataFrame:
    """`source`, `hospital`, `cases` and `FIGURES`, for each source that a model can learn from.

    Each half of the patients trains in turn, and the other half is tested.
    """
    sources, needs_two = list(dict.fromkeys(sources)), fitter.recipe.compares_hospitals
    folds = [
        fold
        for number, source in enumerate(sources)
        for fold in _folds(design, number, source, needs_two)
    ]
    rows = []
    if folds:
        for (number, hospital), own in predict(fitter, folds, progress).groupby(
            ["fold", "hospital"]
        ):
            cases = _cases(own)
            names = {"source": sources[number], "hospital": hospital, "cases": len(cases)}
            rows.append(names | (measure(cases) if len(cases) else {}))
    table = pd.DataFrame(rows, columns=["source", "hospital", "cases", *FIGURES])
    return table.astype(dict.fromkeys(FIGURES, float))


def predict(fitter: Fitter, folds: Sequence[Fold], progress: Reporter) -> pd.DataFrame:
    """The test patients' logits, after the recipe's last epoch."""
    epochs = dict.fromkeys(fitter.tables, getattr(fitter.recipe, "epochs", 1))
    fits = fitter.fit(folds, epochs, "Training", progress)
    rmtree(fitter.checkpoints, ignore_errors=True)
    return pd.concat(fit.test for fit in fits)


def _folds(design: Design, number: int, source: Hospitals, needs_two: bool) -> Iterator[Fold]:
    elsewhere = {p for other in design.hospitals if other not in source for p in design.at(other)}
    for half, test in zip(design.halves, design.halves[::-1], strict=True):
        patients = tuple(patient for patient in half if patient not in elsewhere)
        own = design.patches[design.patches["patient"].isin(patients)]
        if len(patients) > 1 and own["train"].nunique() == 2 and (comparable(own) or not needs_two):
            yield Fold(number, patients, test=test)


def _cases(predictions: pd.DataFrame) -> pd.DataFrame:
    """The smallest units that have a truth, each with the mean of its patches' logits."""
    sections = Sections(predictions)
    bag, truth = (each[sections.section_of] for each in sections.bags())
    cases = pd.DataFrame({"score": sections.logits, "truth": truth}).groupby(bag).mean().dropna()
    return cases.assign(call=cases["score"] > 0)
