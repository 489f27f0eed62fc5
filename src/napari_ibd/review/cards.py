"""The gallery's patches as one table, and the orders to see them in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import pandas as pd

from napari_ibd.core.errors import IbdError
from napari_ibd.core.values import Array, Progress, Reporter, silent
from napari_ibd.inference.aggregation import probability
from napari_ibd.review.sheet import EXCLUDED, UNRATED, Sheet
from napari_ibd.study.ratings import ARTIFACT, Rating
from napari_ibd.study.study import LISTING, Study

READY_CUT = -1
"""In place of a patch's number."""
COLUMNS = {"slide": str, "number": int, "x": int, "y": int, "size": int, "section": int}
COLUMNS |= {"cellularity": float, "p": float, "mark": object, "figure": float}
"""`figure` is what the cards are sorted by."""


class Order(StrEnum):
    HEAT = "Hottest first"
    COLD = "Coldest first"
    UNCERTAINTY = "Least certain first"
    DOUBT = "Doubtful labels first"
    LIKENESS = "Like the chosen patch"


@dataclass(frozen=True, eq=False)
class Query:
    finding: str
    order: Order = Order.HEAT
    embedding: Array | None = None
    suspects: pd.DataFrame | None = None

    def check_scored(self, sheet: Sheet | None) -> Sheet:
        if not sheet or self.finding not in sheet.result.findings:
            raise IbdError(f"That order needs scores for {self.finding}. Run a model, or teach it.")
        return sheet

    def like(self, sheet: Sheet | None, patches: Sequence[int]) -> Query:
        """For likeness to the mean of these patches, as the finding's model sees them."""
        numbers, embeddings = self._embeddings(self.check_scored(sheet))
        if not (chosen := np.isin(numbers, patches)).any():
            raise IbdError("Choose a scored patch of this slide first, to find those like it.")
        return replace(self, embedding=embeddings[chosen].mean(0))

    def doubting(self, study: Study, progress: Reporter = silent) -> Query:
        from napari_ibd.training.suspects import suspects

        return replace(self, suspects=suspects(study, self.finding, progress=progress))

    def of_slide(self, slide: str, sheet: Sheet, section: int | None = None) -> pd.DataFrame:
        cards = self._cards(slide, sheet)
        return self._arrange(cards[cards["section"] == section] if section else cards)

    def of_study(
        self, study: Study, at_hand: Mapping[str, Sheet], progress: Reporter = silent
    ) -> pd.DataFrame:
        slides, parts = list(study.results.analysed()), [self._images(study)]
        for done, slide in enumerate(slides):
            progress(Progress("Gathering patches", done, len(slides)))
            if sheet := at_hand.get(slide) or _sheet(study, slide, self.embedding is None):
                parts.append(self._cards(slide, sheet))
        return self._arrange(pd.concat(parts))

    def _cards(self, slide: str, sheet: Sheet) -> pd.DataFrame:
        """A slide's kept or rated patches."""
        result, marks = sheet.result, sheet.patches(self.finding)
        patches = result.grid_of(self.finding)
        p, figure = np.full((2, len(marks)), np.nan)
        if self.finding in result.findings:
            p = probability(result.logits(self.finding))
            if self.embedding is not None:
                numbers, embeddings = self._embeddings(sheet)
                if embeddings.shape[1:] == self.embedding.shape:
                    figure[numbers] = _unit(embeddings) @ _unit(self.embedding)
        own = {"slide": slide, "number": patches.table.index, "p": p, "figure": figure}
        table = patches.table.assign(**own, mark=pd.Series(marks, dtype=object))
        return table.iloc[np.union1d(patches.kept, np.flatnonzero(marks != UNRATED))][list(COLUMNS)]

    def _embeddings(self, sheet: Sheet) -> tuple[Array, Array]:
        scores = sheet.result.scores_of(self.finding)
        blank = np.zeros((len(scores.numbers), 0))
        return scores.numbers, scores.arrays.get(
            f"embedding-{scores.locate(self.finding)[0]}", blank
        )

    def _images(self, study: Study) -> pd.DataFrame:
        images = list(study.journal.by_slide(LISTING, "places"))
        marks = [_image_mark(study.ratings_of(image), self.finding) for image in images]
        fixed = {"number": READY_CUT, "x": 0, "y": 0, "size": 1, "section": 0}
        table = pd.DataFrame({"slide": images, "mark": marks} | fixed)
        return table.reindex(columns=list(COLUMNS)).astype(COLUMNS)

    def _arrange(self, cards: pd.DataFrame) -> pd.DataFrame:
        """Those that lack the figure come last."""
        cards = cards.reset_index(drop=True)
        heat = cards["p"] if cards["p"].notna().any() else cards["cellularity"]
        if self.suspects is not None:
            cards["figure"] = _doubts(cards, self.suspects)
        elif self.embedding is None:
            cards["figure"] = heat
        key = {Order.COLD: heat, Order.UNCERTAINTY: (heat - 0.5).abs()}.get(self.order)
        ranks = (-cards["figure"] if key is None else key).to_numpy(float)
        return cards.iloc[np.argsort(ranks, kind="stable")].reset_index(drop=True)


def no_cards() -> pd.DataFrame:
    return pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)


def marks_of(study: Study, slide: str, finding: str) -> Array:
    """For each patch of a slide; for a ready-cut image, just its own."""
    if study.register.find(slide) and (sheet := _sheet(study, slide, True)):
        return sheet.patches(finding)
    return np.array([_image_mark(study.ratings_of(slide), finding)])


def _sheet(study: Study, slide: str, tables_only: bool) -> Sheet | None:
    result = study.result(slide, tables_only=tables_only)
    return Sheet(result, study.ratings_of(slide)) if result else None


def _image_mark(ratings: list[Rating], finding: str) -> str:
    said = {rating.finding: str(rating.value) for rating in ratings}
    return EXCLUDED if said.get(ARTIFACT) == "yes" else said.get(finding, UNRATED)


def _doubts(cards: pd.DataFrame, suspects: pd.DataFrame) -> Array:
    """Suspects have a grid of their own, so a card gets the doubt of the one nearest to it."""
    from scipy.spatial import KDTree

    doubts, rows_of = np.full(len(cards), np.nan), cards.groupby("slide").indices
    own, other = (_centres(table) for table in (cards, suspects))
    sizes, doubt = suspects["size"].to_numpy(float, na_value=np.inf), suspects["doubt"].to_numpy()
    for slide, found in suspects.groupby("fingerprint").indices.items():
        if (rows := rows_of.get(slide)) is not None:
            distance, nearest = KDTree(other[found]).query(own[rows], p=np.inf)
            reach = max(cards["size"].iat[rows[0]], sizes[found[0]]) / 2
            doubts[rows] = np.where(distance <= reach, doubt[found[nearest]], np.nan)
    return doubts


def _centres(table: pd.DataFrame) -> Array:
    boxes = table[["x", "y", "size"]].to_numpy(float, na_value=0)
    return np.asarray(boxes[:, :2] + boxes[:, 2:] / 2)


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12))
