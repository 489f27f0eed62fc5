"""What the next key will rate: some patches, a section, or the whole slide."""

from collections.abc import Iterable

import pandas as pd
import shapely
from qtpy.QtCore import QObject, Signal

from napari_ibd.gui.desk import Desk
from napari_ibd.review.cards import no_cards
from napari_ibd.study.ratings import Target
from napari_ibd.tissue.grid import Patches

WHERE = ["slide", "number", "x", "y", "size"]


class Selection(QObject):
    changed = Signal()

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self.section: int | None = None
        self.cards = no_cards()[WHERE]
        """The chosen patches. From the gallery they can lie on any slide."""
        self._layout: object = None
        desk.slide_changed.connect(self.choose_section)
        desk.result_changed.connect(self._drop_if_moved)
        desk.overlay_changed.connect(self._drop_if_moved)

    @property
    def patches(self) -> Patches | None:
        return self.desk.result.grid_of(self.desk.finding) if self.desk.result else None

    @property
    def in_view(self) -> list[int]:
        """The numbers of the chosen patches that lie on the slide in view."""
        key = self.desk.slide and self.desk.slide.fingerprint
        return list(self.cards["number"].to_numpy()[self.cards["slide"].to_numpy() == key])

    def choose_section(self, section: int | None = None) -> None:
        """With None, the slide."""
        self.section, self.cards = section, self.cards[:0]
        self.changed.emit()

    def choose_patches(self, numbers: Iterable[int]) -> None:
        if patches := self.patches:
            table = patches.table.iloc[list(dict.fromkeys(numbers))]
            self.choose_cards(
                table.assign(slide=self.desk.opened()[1].fingerprint, number=table.index)
            )

    def choose_cards(self, cards: pd.DataFrame) -> None:
        self.cards = cards[WHERE]
        if (patches := self.patches) and (numbers := self.in_view):
            self.section = int(patches.table["section"].iat[numbers[-1]]) or None
        self.changed.emit()

    def widen(self) -> None:
        """From patches to their section, and from that to the slide."""
        self.choose_section(self.section if len(self.cards) else None)

    def targets(self, *, section: bool = False) -> list[Target]:
        """With `section`, the section even though patches are chosen."""
        if len(self.cards) and not section:
            x, y, size = (self.cards[name].to_numpy() for name in ("x", "y", "size"))
            boxes = shapely.box(x, y, x + size, y + size)
            return list(map(Target, self.cards["slide"], boxes, strict=True))
        study, slide = self.desk.opened()
        if self.section and self.desk.result:
            outline = self.desk.result.tissue.outlines[self.section - 1]
            return [Target(slide.fingerprint, outline, "section")]
        return [study.target(slide)]

    def describe(self) -> str:
        if count := len(self.cards):
            return "this patch" if count == 1 else f"{count} patches"
        return f"section {self.section}" if self.section else "the whole slide"

    def _drop_if_moved(self) -> None:
        """Numbers mean something else on another grid, or once sections are redrawn."""
        result, patches = self.desk.result, self.patches
        layout = result and patches and (patches.grid, result.tissue.section_of.tolist())
        if layout != self._layout:
            self._layout = layout
            self.choose_section()
