"""An audit's plots."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_ibd.core.values import Array
from napari_ibd.reports.plots import BLUE, GREY, ORANGE, row_of_panels
from napari_ibd.training.audit.outcome import Audit
from napari_ibd.training.audit.treatments import TREATMENTS

HOSPITAL_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
FINDING_COLOURS = {"yes": "#4b1d7a", "no": "#e6b400"}


def treatments(audit: Audit) -> Figure:
    figure, (probe, *others) = row_of_panels(3, 1.2 + 0.33 * len(audit.figures), width=3.7)
    table, (chance, luck) = audit.figures, audit.luck
    rows = np.arange(len(table))
    probe.axvspan(0, luck, color="#ececec")
    probe.axvline(chance, color="black", linestyle=":", linewidth=1)
    probe.bar_label(probe.barh(rows, table["hospital_probe"], 0.6, color=GREY), fmt=" %.2f")
    probe.set(title="Hospital probe: lower is better", xlim=(0, 1.15), xticks=np.linspace(0, 1, 5))
    probe.set_yticks(rows, [TREATMENTS[name].title for name in table["treatment"]])
    for axes, name, title in zip(
        others, ("auc", "balanced_accuracy"), ("AUC", "Balanced accuracy"), strict=True
    ):
        axes.plot(table[f"{name}_within"], rows, "o", color=BLUE, label="within hospitals")
        axes.plot(
            table[f"{name}_across"], rows, "s", color=ORANGE, fillstyle="none", label="across"
        )
        axes.set(
            title=title, yticks=rows, yticklabels=[], xlim=(min(axes.get_xlim()[0], 0.5), 1.02)
        )
        axes.grid(axis="y", color="#ececec")
    for axes in (probe, *others):
        axes.set_ylim(len(table) - 0.5, -0.5)
    figure.legend(
        *others[0].get_legend_handles_labels(), loc="outside lower right", ncols=2, frameon=False
    )
    return figure


def histograms(shares: Mapping[str, Array]) -> Figure:
    figure, panels = row_of_panels(3, 2.5, width=3.6)
    colours = dict(zip(shares, cycle(HOSPITAL_COLOURS), strict=False))
    for channel, (axes, title) in enumerate(zip(panels, ("Red", "Green", "Blue"), strict=True)):
        for hospital, values in shares.items():
            axes.stairs(
                values[channel], np.linspace(0, 256, values.shape[1] + 1), color=colours[hospital]
            )
        axes.set(title=title, xlabel="Pixel value", xlim=(0, 256))
    panels[0].set_ylabel("Share of the tissue")
    _legend(panels[0], list(panels[0].patches), list(shares))
    return figure


def embedding_map(points: pd.DataFrame, hospitals: list[str], finding: str) -> Figure:
    figure, panels = row_of_panels(2, 3.6, width=5)
    palettes = dict(zip(hospitals, cycle(HOSPITAL_COLOURS), strict=False)), FINDING_COLOURS
    for axes, key, palette in zip(panels, ("hospital", "finding"), palettes, strict=True):
        axes.scatter(points["x"], points["y"], 11, points[key].map(palette).tolist(), linewidths=0)
        keys = [axes.plot([], [], "o", color=colour)[0] for colour in palette.values()]
        _legend(axes, keys, list(palette), loc="upper left", bbox_to_anchor=(1, 1))
        axes.set_title(f"By {finding if key == 'finding' else key}", parse_math=False)
        axes.set_axis_off()
    return figure


def _legend(axes: Axes, keys: list[Any], names: list[str], **place: Any) -> None:
    """A user's names stay text, dollar signs and all."""
    for text in axes.legend(keys, names, frameon=False, **place).get_texts():
        text.set_parse_math(False)
