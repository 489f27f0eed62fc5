"""Plots of one finding's validation. Figures are made without pyplot, which wants a window."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, roc_curve

from napari_ibd.evaluation.metrics import measure

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#999999"
"""Told apart by colour-blind readers too."""
RULE_STYLES: dict[str, dict[str, Any]] = {
    "chosen": {"color": BLUE, "marker": "o"},
    "published": {"color": ORANGE, "marker": "s", "markerfacecolor": "none"},
}
HISTORY = {
    "train_loss": "Training loss",
    "validation_loss": "Validation loss",
    "validation_accuracy": "Validation accuracy",
}


def roc_curves(cases: pd.DataFrame) -> Figure:
    """A panel for each level, with a mark where each rule makes its calls."""
    figure, panels = row_of_panels(cases["level"].nunique(), height=3.2)
    for axes, (level, table) in zip(panels, cases.groupby("level", sort=False), strict=True):
        _unit_square(axes, "1 - specificity", "Sensitivity", level.capitalize())
        for _, fold in table[table["rule"] == "chosen"].groupby("fold"):
            _roc(axes, fold, color=BLUE, alpha=0.25, linewidth=0.8)
        for rule, pooled in table.groupby("rule"):
            style, figures = RULE_STYLES[rule], measure(pooled)
            _roc(axes, pooled, color=style["color"], linewidth=1.4)
            point = 1 - figures["specificity"], figures["sensitivity"]
            axes.plot(*point, label=rule, markersize=7, zorder=3, **style)
        axes.legend(loc="lower right", frameon=False)
    return figure


def confusion_matrices(cases: pd.DataFrame) -> Figure:
    """A panel for each level, for one rule. Shades are shares of a row."""
    figure, panels = row_of_panels(cases["level"].nunique(), height=2.1)
    for axes, (level, table) in zip(panels, cases.groupby("level", sort=False), strict=True):
        counts = confusion_matrix(table["truth"], table["call"], labels=[True, False])
        shares = counts / counts.sum(1, keepdims=True).clip(1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
        axes.set(xticks=[0, 1], xticklabels=["yes", "no"], yticks=[0, 1], yticklabels=["yes", "no"])
        axes.set(xlabel="Call", ylabel="Truth", title=level.capitalize())
    return figure


def learning_curves(history: pd.DataFrame) -> Figure:
    """A line for each fold."""
    figure, panels = row_of_panels(len(HISTORY), height=2.9, width=3.7)
    for axes, (column, title) in zip(panels, HISTORY.items(), strict=True):
        for fold, epochs in history.groupby("fold", sort=False):
            marker = "." if len(epochs) < 30 else ""
            axes.plot(epochs["epoch"], epochs[column], marker=marker, linewidth=1.2, label=fold)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axes.set(xlabel="Epoch", title=title)
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, title="Fold", loc="outside right upper", frameon=False)
    return figure


def calibration_curves(probabilities: pd.DataFrame) -> Figure:
    """From a table of `truth` and the `raw` and `calibrated` probability."""
    figure, (curves, spread) = row_of_panels(2, height=3.3, width=3.6)
    _unit_square(curves, "Probability", "Share that is truly yes", "Calibration")
    spread.set(xlabel="Probability", ylabel="Count", title="Where the probabilities lie")
    for kind, colour in (("raw", ORANGE), ("calibrated", BLUE)):
        values, bins = probabilities[kind], int(np.clip(len(probabilities) // 20, 2, 10))
        observed, predicted = calibration_curve(
            probabilities["truth"], values, n_bins=bins, strategy="quantile"
        )
        curves.plot(predicted, observed, marker=".", color=colour, label=kind)
        spread.hist(values, bins=20, range=(0, 1), histtype="step", color=colour)
    curves.legend(frameon=False)
    return figure


def row_of_panels(count: int, height: float, width: float = 3) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width * count, height), layout="constrained")
    panels = list(figure.subplots(1, count, squeeze=False).flat)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _unit_square(axes: Axes, across: str, up: str, title: str) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    axes.set(xlabel=across, ylabel=up, title=title)


def _roc(axes: Axes, cases: pd.DataFrame, **style: Any) -> None:
    if cases["truth"].nunique() == 2:
        axes.plot(*roc_curve(cases["truth"], cases["score"])[:2], **style)
