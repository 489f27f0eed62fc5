import re

import numpy as np
import pandas as pd
from evaluation.simulation import cross_validate, simulate, single_patches

from napari_ibd.evaluation.assessment import assess
from napari_ibd.models.config import Calibration, Rule
from napari_ibd.reports.training import write_training_report


def page_of(folder, assessment, history=None, **options):
    write_training_report(folder / "report.html", assessment, history, **options)
    return (folder / "report.html").read_text(encoding="utf-8")


def test_the_page_holds_its_figures_and_plots_and_escapes_names(tmp_path):
    assessment = cross_validate(simulate(10, contrast=3).replace({"ileum": "<i>leum"}))
    history = pd.DataFrame({"finding": "active", "fold": 1, "epoch": [1, 2], "train_loss": [1, 0]})
    history = history.assign(validation_loss=1, validation_accuracy=0.5)
    page = page_of(tmp_path, assessment, history, name="<script>", synthetic=True)
    for rule in ("chosen", "published"):
        assert f"{assessment.figures(rule=rule)['active']['mcc']:.3f}" in page
    links = re.findall(r'(?:src|href)="([^,"]*)', page)
    assert links == ["data:image/svg+xml;base64"] * 5
    assert page.lower().count("for research, not for diagnosis") == 1
    assert "The data is synthetic" in page
    assert "&lt;i&gt;leum" in page
    assert "<script>" not in page


def test_one_class_with_no_sites_or_history_gives_dashes(tmp_path):
    predictions = single_patches([-1.0, -2], [0, 0]).assign(section_truth=np.nan)
    assessment = assess(predictions, {("active", 1): (Calibration(), Rule())})
    page = page_of(tmp_path, assessment, name="real", synthetic=False)
    text = re.sub("<[^>]*>", " ", page).split()
    assert "–" in text
    assert not {"nan", "synthetic.", "Learning", "biopsy"} & set(text)
