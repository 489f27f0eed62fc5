"""Rated patches as folders of images, each finding's with a cohort table that trains on them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from napari_ibd.core.files import file_name, whole
from napari_ibd.core.spreadsheet import write_csv
from napari_ibd.exchange.intake.scores import is_imported
from napari_ibd.exchange.writers.order import Order
from napari_ibd.pipeline.analysis import predict
from napari_ibd.slides.slide import SYNTHETIC
from napari_ibd.study.cohort.cohort import CohortSlide
from napari_ibd.study.cohort.values import values
from napari_ibd.study.ratings import ARTIFACT
from napari_ibd.study.register import Entry


def write(order: Order) -> Iterator[Path]:
    rated = [r for r in order.study.ratings_of() if r.scope == "patch" and r.value in ("yes", "no")]
    slides = {rating.slide for rating in rated}
    for finding in sorted({rating.finding.casefold() for rating in rated} - {ARTIFACT}):
        folder = order.out / f"{file_name(finding)}-patches"
        with whole(folder) as draft:
            draft.mkdir()
            entries = (entry for entry in order.each() if entry.fingerprint in slides)
            rows = [row for entry in entries for row in _cut(order, entry, finding, draft)]
            columns = list(rows[0]) if rows else ["slide", "patient", finding]
            write_csv(pd.DataFrame(rows, columns=columns), draft / "cohort.csv")
        yield folder / "cohort.csv"


def _cut(order: Order, entry: Entry, finding: str, folder: Path) -> Iterator[dict[str, Any]]:
    """The patches that would train by a rating of their own, at the size that their model takes."""
    study, slide = order.study, entry.open()
    if not (result := study.result(entry, tables_only=True)):
        measured = predict(slide)
        result = study.as_result(entry, measured.tissue, measured.scores)
    own = [s for s in result.scores if finding in (f.name.casefold() for f in s.findings)]
    scores, mpp = [*own, *result.scores][0], slide.frame.mpp
    feed = scores.model.feed if scores.model and not is_imported(scores) else None
    size, scale = (feed.size, feed.mpp) if feed else (scores.patches.grid.size, mpp)
    ratings = tuple(study.ratings_of(entry.fingerprint))
    rated = CohortSlide(entry.name, entry.path, entry.fingerprint, mpp, ratings=ratings)
    table = scores.patches.table.join(values(rated, finding, result.tissue, scores.patches))
    details, marks = study.details(entry), PngInfo()
    if slide.synthetic:
        marks.add_text("Description", SYNTHETIC)
    for patch in table.query("source == 'patch rating' and excluded == ''").itertuples():
        x, y, answer = patch.x, patch.y, "yes" if patch.train else "no"
        pixels = slide.read(x, y, size, size, scale)
        name = f"{answer}/{order.stems[entry]}_x{x}_y{y}.png"
        (folder / answer).mkdir(exist_ok=True)
        Image.fromarray(pixels).save(folder / name, pnginfo=marks, compress_level=1)
        row = {"slide": name, "patient": details.get("patient", ""), "kind": "patch"}
        row |= {key: details.get(key, "") for key in ("site", "hospital")}
        yield row | {"mpp": scale, finding: answer}
