"""One Grad-CAM scale for a finding, under which lesions reach 1 and normal tissue stays cold."""

import numpy as np

from napari_ibd.inference.engine import Engine
from napari_ibd.models.config import Finding
from napari_ibd.models.model import Model
from napari_ibd.training.examples import Examples
from napari_ibd.training.streams import Tick

SAMPLE = 96
"""Patches of each value."""


def cam_scale(
    engine: Engine, model: Model, examples: Examples, finding: Finding, tick: Tick
) -> float | None:
    """The median peak of the patches rightly called yes.

    Where the network hardly tells them from normal ones, it is raised so that 19 in 20 of those
    stay under it.
    """
    shuffled = examples.tables[finding.name].sample(frac=1, random_state=0)
    sample = shuffled.groupby("train").head(SAMPLE).dropna(subset="train")
    number, column = next(
        (n, network.findings.index(finding))
        for n, network in enumerate(model.config.networks)
        if finding in network.findings
    )
    peaks, logits = np.zeros((2, len(sample)))
    for start in range(0, len(sample), 8):
        part = slice(start, start + 8)
        outputs = engine.run(model, examples.pixels[sample.index[part]], cam=True)[number]
        assert outputs.cam is not None
        peaks[part], logits[part] = outputs.cam[:, column].max((1, 2)), outputs.logits[:, column]
        tick(len(outputs.logits))
    yes = sample["train"].to_numpy() == 1
    lesions = peaks[yes & (finding.calibration(logits) > 0)]
    scale = max(np.median(lesions) if len(lesions) else 0, np.quantile(peaks[~yes], 0.95))
    return float(scale) if scale > 0 else None
