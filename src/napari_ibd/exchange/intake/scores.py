"""Another program's probabilities as a result of the study, which then shows as a heatmap."""

from dataclasses import replace
from hashlib import sha256

import numpy as np
from scipy.special import logit

from napari_ibd.core.geometry import Frame, Grid
from napari_ibd.core.values import Array, Reporter
from napari_ibd.exchange.intake.classes import Classes, Skipped
from napari_ibd.exchange.intake.drawings import off_slide
from napari_ibd.exchange.intake.receipt import Receipt, listed
from napari_ibd.exchange.intake.regrid import on_grid, resampled
from napari_ibd.exchange.readers.contents import Tiles
from napari_ibd.inference.limits import IMPORTED_SCORES
from napari_ibd.inference.result import Result
from napari_ibd.inference.scores import Scores
from napari_ibd.models.config import Feed, Finding, ModelConfig, NetworkConfig, Training
from napari_ibd.pipeline.analysis import predict
from napari_ibd.study.register import Entry
from napari_ibd.study.store import stage_name
from napari_ibd.study.study import Study
from napari_ibd.tissue.grid import Tiling, lay_patches

ABSENT = "not in the imported file"
SUREST = 1e-12
"""How near a probability may come to 0 or 1, which have no logit."""


class _Given(Tiling):
    given: Grid

    def grid(self, frame: Frame) -> Grid:
        return self.given


def take_scores(
    study: Study,
    entry: Entry,
    tiles: Tiles,
    classes: Classes,
    receipt: Receipt,
    progress: Reporter,
) -> None:
    columns = _findings(tiles, classes, receipt)
    boxes, values = tiles.boxes, tiles.probabilities[list(columns.values())].to_numpy(float)
    inside = (boxes[:, 2:] > 0).all(1) & (boxes[:, :2] < (entry.width, entry.height)).all(1)
    scored = ~np.isnan(values).any(1)
    for cause, left in (off_slide(entry), ~inside), ("with a blank probability", inside & ~scored):
        receipt.skipped.update({cause: int(left.sum())} if left.any() else {})
    boxes, values = boxes[inside & scored], values[inside & scored]
    if not values.size:
        return
    result = study.result(entry, tables_only=True)
    result = result or predict(entry.open(), study=study, progress=progress)
    frame, findings = result.tissue.frame, _apart(list(columns), result)
    if not (laid := on_grid(frame, boxes, values)):
        laid = resampled(frame, boxes, values)
        receipt.remarks.append(
            f"Its patches lie on no grid from the slide's corner, so they show as cells of "
            f"{laid[0].size} px."
        )
    _store(study, entry, findings, *laid)
    patches = f"{len(boxes)} patch{'es' * (len(boxes) != 1)}"
    receipt.taken.append(f"heatmaps of {listed(findings)} on {entry.name}, {patches}.")


def _findings(tiles: Tiles, classes: Classes, receipt: Receipt) -> dict[str, str]:
    """The class of each finding."""
    columns: dict[str, str] = {}
    for name in tiles.probabilities:
        try:
            finding, value = classes.finding(name)
            if finding in columns or value != "yes":
                raise Skipped(f"column {name}, as a heatmap shows one class's own probability")
            columns[finding] = name
        except Skipped as cause:
            receipt.skipped[str(cause)] += 1
    return columns


def _apart(findings: list[str], result: Result) -> list[str]:
    """A result takes the place of any that shares a finding, and only its own twin should go."""
    others = [
        finding.name
        for scores in result.scores
        if not (is_imported(scores) and [f.name for f in scores.findings] == findings)
        for finding in scores.findings
    ]
    return [f"{name[:180]} (imported)" if name in others else name for name in findings]


def is_imported(scores: Scores) -> bool:
    training = scores.model and scores.model.training
    return bool(training and training.recipe == IMPORTED_SCORES)


def _store(
    study: Study, entry: Entry, findings: list[str], grid: Grid, numbers: Array, values: Array
) -> None:
    """The stage is on disk before the study lists it, so an interrupted import shows nothing."""
    slide, results = entry.fingerprint, study.results
    listing, stages = results.listing(slide), results.read(slide, tables_only=True)
    assert listing
    assert stages
    network = NetworkConfig(
        architecture="unknown",
        findings=tuple(Finding(name=name) for name in findings),
        cam_origin=0,
        cam_step=1,
    )
    size = int(np.clip(grid.size, 8, 8192))
    feed = Feed(size=size, mpp=float(np.clip(grid.size_um / size, 0.05, 100)))
    training = Training(recipe=IMPORTED_SCORES)
    model = ModelConfig(name="WSInfer", feed=feed, networks=(network,), training=training)
    patches = lay_patches(stages[0], _Given(given=grid))
    patches.table["excluded"] = patches.table["excluded"].replace("", ABSENT)
    patches.table.loc[numbers, "excluded"] = ""
    logits = logit(values.clip(SUREST, 1 - SUREST)).astype(np.float32)
    content = sha256(numbers.tobytes() + logits.tobytes()).hexdigest()
    name = stage_name("scores", listing.tissue, findings, repr(grid), content)
    results.write(slide, name, Scores(model, patches, numbers, {"logits-0": logits}))
    # Last, as a slide's first grid is the one that people rate on.
    kept = {key: own for key, own in listing.scores.items() if not {*own} & {*findings}}
    results.enter(slide, replace(listing, scores=kept | {name: findings}))
