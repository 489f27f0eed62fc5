"""Choosing a rule and its threshold on validation patients."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_ibd.core.errors import IbdError
from napari_ibd.core.values import Array
from napari_ibd.evaluation.cases import Sections
from napari_ibd.inference.aggregation import probability
from napari_ibd.models.config import Calibration, Rule

PUBLISHED = (Calibration(), Rule(kind="majority", threshold=0.5))
"""The majority vote of Martin-King et al., on raw probabilities."""
TOP_K = (5, 3, 2, 1)


def choose_rule(
    predictions: pd.DataFrame,
    calibration: Calibration,
    sensitivity: float | None = None,
    kinds: Sequence[str] = ("majority", "mean", "top-k", "attention"),
) -> Rule:
    """For one finding, the most specific of the rules that reach `sensitivity`.

    With none asked for, the best balanced accuracy among those as specific as the published rule.
    Ties go to the more sensitive rule, then to the wider gap around the threshold.
    """
    check_sensitivity(sensitivity)
    sections = Sections(predictions)
    candidates = [Rule(kind="majority"), Rule(kind="mean")]
    candidates += [Rule(kind="top-k", k=k) for k in TOP_K]
    candidates += [Rule(kind="attention")] * sections.has_attention
    candidates = [rule for rule in candidates if rule.kind in kinds] or [Rule()]
    published = _cases(sections, *PUBLISHED)
    if published["truth"].nunique() < 2:
        return candidates[-1] if sections.has_attention else candidates[0]
    tables = [_thresholds(_cases(sections, calibration, rule)) for rule in candidates]
    options = pd.concat(tables, keys=range(len(tables)), names=["rule"]).reset_index("rule")
    specificity = (published["flip"][published["truth"] == 0] <= 0.5).mean()
    best = _best(options, sensitivity, specificity)
    return candidates[int(best["rule"])].model_copy(update={"threshold": float(best["threshold"])})


def check_sensitivity(sensitivity: float | None) -> None:
    if sensitivity is not None and not 0 < sensitivity <= 1:
        raise IbdError(f"A sensitivity of {sensitivity:g} cannot be. Give a share, such as 0.95.")


def in_words(rule: Rule) -> str:
    """Completes "a section is yes when"."""
    tested = {
        "majority": "over half of its patches have a probability",
        "mean": "its patches' mean probability is",
        "top-k": "its highest patch's probability is"
        if rule.k == 1
        else f"the mean probability of its {rule.k} highest patches is",
        "attention": "its attention-weighted probability is",
    }
    return f"{tested[rule.kind]} above {rule.threshold:.3g}"


def _cases(sections: Sections, calibration: Calibration, rule: Rule) -> pd.DataFrame:
    """Each case's truth, and the threshold at which its call flips from yes to no."""
    if rule.kind == "majority":
        logits = calibration(sections.logits)
        middle = [np.sort(logits[rows])[(len(rows) - 1) // 2] for rows in sections.rows]
        flip = probability(np.array(middle))
    else:
        flip, _ = sections.judge(rule, calibration)
    bag, truth = sections.bags()
    return pd.DataFrame({"flip": flip, "truth": truth}).groupby(bag).max().dropna()


def _thresholds(cases: pd.DataFrame) -> pd.DataFrame:
    """One in the middle of each gap between cases, with what it achieves."""
    edges = np.unique([0, *cases["flip"], 1])
    thresholds = (edges[:-1] + edges[1:]) / 2

    def below(truth: int) -> Array:
        flips = np.sort(cases["flip"][cases["truth"] == truth])
        return np.asarray(np.searchsorted(flips, thresholds, side="right") / len(flips))

    figures = {"sensitivity": 1 - below(1), "specificity": below(0), "gap": np.diff(edges)}
    return pd.DataFrame({"threshold": thresholds} | figures)


def _best(options: pd.DataFrame, sensitivity: float | None, specificity: float) -> pd.Series:
    if sensitivity is None:
        short = specificity - options["specificity"]
        merit = options["sensitivity"] + options["specificity"]
    else:
        short, merit = sensitivity - options["sensitivity"], options["specificity"]
    order = [short.clip(0), -merit, -options["sensitivity"], -options["gap"]]
    return options.iloc[np.lexsort(np.round(order[::-1], 9))[0]]
