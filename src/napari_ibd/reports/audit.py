"""The page that says whether a model sees the disease or the hospital."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from napari_ibd.core.values import AnyPath, Reporter, silent
from napari_ibd.reports import audit_plots
from napari_ibd.reports.page import write_page
from napari_ibd.study.cohort.read import CohortSource
from napari_ibd.training.audit.design import WORDS
from napari_ibd.training.audit.outcome import Audit
from napari_ibd.training.audit.run import run_audit
from napari_ibd.training.audit.treatments import NONE, TREATMENTS
from napari_ibd.training.train import check_writable

PAGE = "audit.html"
HEADINGS = {
    "hospital_probe": "Probe",
    "auc_within": "AUC within",
    "auc_across": "AUC across",
    "balanced_accuracy_within": "Bal. acc. within",
    "balanced_accuracy_across": "Bal. acc. across",
}


def audit(
    cohort: CohortSource,
    finding: str,
    out: AnyPath | None = None,
    *,
    treatments: Sequence[str] = (),
    stain: str = "macenko",
    fine_tune: bool = False,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    device: str | None = None,
    progress: Reporter = silent,
) -> Audit:
    """Repeat the experiment of Sharma et al. on a cohort, and compare the remedies.

    `treatments` picks some in place of all. `settings` are those of the recipe `linear`, or with
    `fine_tune` of `resnet18`. The folder `out` gets the page.
    """
    if out is not None:
        check_writable(Path(out, PAGE))
    found = run_audit(
        cohort, finding, treatments, stain, fine_tune, seed, settings or {}, device, progress
    )
    if out is not None:
        _write(found, Path(out, PAGE))
    return found


def audit_text(found: Audit) -> str:
    """The verdict, the figures and the notes, for people."""
    table = found.figures.set_index("treatment").rename_axis(None)[list(HEADINGS)]
    figures = table.rename(columns=HEADINGS).to_string(na_rep="–", float_format="{:.3f}".format)
    return "\n\n".join([*found.verdict, figures, *found.notes])


def _write(found: Audit, path: Path) -> None:
    design, untreated = found.design, found.transfers[NONE]
    singly = untreated[untreated["source"].map(len) == 1].sort_values(["source", "hospital"])
    write_page(
        path,
        "audit.html",
        f"Hospital audit of {found.finding}",
        synthetic=found.synthetic,
        audit=found,
        treatments=TREATMENTS,
        probed=WORDS[design.probed["train"].iat[0]] if len(design.probed) else "",
        rows=found.figures.to_dict("records"),
        singly=singly.to_dict("records"),
        comparison=audit_plots.treatments(found) if len(design.hospitals) > 1 else None,
        histograms=audit_plots.histograms(found.histograms),
        maps={
            title: audit_plots.embedding_map(points, design.hospitals, found.finding)
            for title, points in found.maps.items()
        },
    )
