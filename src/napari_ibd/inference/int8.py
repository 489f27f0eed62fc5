"""int8 for one slide: calibrated on its tissue, and checked against full precision."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from napari_ibd.core.values import Array, Pixels
from napari_ibd.inference.scores import Scores
from napari_ibd.models.model import Model
from napari_ibd.models.network import Outputs, Runner, joined
from napari_ibd.models.resnet import ResNet18
from napari_ibd.slides.slide import Slide

CALIBRATION, CHECK = 8, 4
"""Patches, spread evenly over the slide."""
CROP = 224
"""Of a patch, enough to calibrate on."""
FEWEST = 100
"""With fewer patches, calibrating takes longer than it saves."""
LOG_ODDS, DISTANCE = 0.4, 0.1
"""How far an answer may stray. The first moves a probability by 0.1 at most."""


def in_int8(model: Model, exact: list[Runner], slide: Slide, scores: Scores) -> list[Runner]:
    """Or else `exact`, and then the scores say why."""
    networks = [network for network in model.networks if isinstance(network, ResNet18)]
    if len(networks) < len(exact):
        why = "only ResNet18 has int8"
    elif len(scores.patches.kept) < FEWEST:
        why = "int8 would save no time on so few patches"
    else:
        calibration, check = _samples(model, slide, scores)
        with ThreadPoolExecutor(1) as beside:
            truth = beside.map(lambda run: run(check, False), exact)
            quick = [network.int8_runner(model.config.feed, calibration) for network in networks]
            answers = [run(check, False) for run in quick]
        if _agree(model, list(truth), answers):
            return quick
        why = "int8 strayed too far from it on this slide"
    scores.made |= {
        "precision": "fp32",
        "note": f"{model.config.name} ran in full precision: {why}.",
    }
    return exact


def _samples(model: Model, slide: Slide, scores: Scores) -> tuple[Pixels, Pixels]:
    kept, count = scores.patches.kept, CALIBRATION + CHECK
    chosen = kept[np.linspace(0, len(kept) - 1, count, dtype=int)]
    corners = np.column_stack(scores.patches.grid.corners())[chosen].tolist()
    pixels = np.stack([model.config.feed.read(slide, x, y) for x, y in corners])
    checked = np.arange(count) % (count // CHECK) == 1
    return pixels[~checked, :CROP, :CROP].copy(), pixels[checked]


def _agree(model: Model, exact: list[Outputs], quick: list[Outputs]) -> bool:
    def log_odds(outputs: list[Outputs]) -> Array:
        logits = np.hstack([own.logits for own in outputs]).T
        findings = model.config.findings
        return np.array([f.calibration(own) for f, own in zip(findings, logits, strict=True)])

    if model.summary:
        true, rough = (model.summary.distance(joined(outputs)) for outputs in (exact, quick))
        if not np.allclose(rough, true, rtol=DISTANCE, atol=0):
            return False
    return np.allclose(log_odds(exact), log_odds(quick), rtol=0, atol=LOG_ODDS)
