"""Going to the next patch, section or slide, with the one after it already loading."""

import shapely

from napari_ibd.core.errors import IbdError
from napari_ibd.gui.canvas.camera import Camera
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.review.gallery import Gallery
from napari_ibd.gui.review.selection import Selection
from napari_ibd.gui.review.worklist import Worklist
from napari_ibd.review.cards import READY_CUT
from napari_ibd.review.worklist import urgency

AROUND_A_PATCH = 0.2


class Navigator:
    def __init__(
        self, desk: Desk, camera: Camera, selection: Selection, worklist: Worklist, gallery: Gallery
    ) -> None:
        self.desk, self.camera, self.selection = desk, camera, selection
        self.worklist, self.gallery = worklist, gallery
        self._place = 0
        """Where the slide in view stood in the worklist, which a filter may since have changed."""

    def step_patch(self, step: int) -> None:
        row = self.gallery.current + step
        if not 0 <= row < len(self.gallery.view.cards):
            self.desk.told.emit("That is the gallery's end. S goes to the next section.")
            return
        self.to_card(row)
        self._prepare_card(row + step)

    def step_section(self, step: int) -> None:
        """Worst first, and on into the next slide."""
        order, section = self._sections(), self.selection.section
        place = order.index(section) + step if section in order else 0 if step > 0 else -1
        if place not in range(len(order)):
            if not self.step_slide(step):
                return
            order, place = self._sections(), 0 if step > 0 else -1
        if order:
            self.to_section(self.desk.opened()[1].fingerprint, order[place])

    def step_slide(self, step: int) -> bool:
        order, key = self.worklist.order, self.desk.slide and self.desk.slide.fingerprint
        place = order.index(key) + step if key in order else self._place - (step < 0)
        if place not in range(len(order)):
            self.desk.told.emit("That is the worklist's end.")
            return False
        self.to_section(order[place], 0)
        return True

    def to_section(self, slide: str, section: int) -> None:
        """With 0, to the whole slide."""
        self.desk.show(slide)
        self.selection.choose_section(section or None)
        if section and self.desk.result:
            self.camera.fit(self.desk.result.tissue.outlines[section - 1].bounds)
        else:
            self.camera.fit_slide()
        if slide in (order := self.worklist.order):
            self._place = order.index(slide)
            for following in order[self._place + 1 :][:1]:
                self.desk.prepare(following)

    def to_card(self, row: int) -> None:
        card = self.gallery.view.cards.iloc[row]
        if card["number"] == READY_CUT:
            self.gallery.view.setCurrentIndex(self.gallery.view.rows.index(row))
            return
        self.desk.show(card["slide"])
        self.to_patch(int(card["number"]))

    def to_patch(self, number: int) -> None:
        if not (patches := self.selection.patches) or number >= len(patches.table):
            raise IbdError("This slide has been analysed anew. Choose the gallery's order again.")
        self.selection.choose_patches([number])
        self.camera.fit(tuple(shapely.bounds(patches.boxes(number))), AROUND_A_PATCH)

    def _sections(self) -> list[int]:
        sections = self.desk.sheet.sections(self.desk.finding) if self.desk.sheet else []
        return sorted(range(1, len(sections) + 1), key=lambda n: urgency(sections[n - 1]))

    def _prepare_card(self, row: int) -> None:
        cards, slide = self.gallery.view.cards, self.desk.slide
        if row not in range(len(cards)) or not slide or cards["number"].iat[row] == READY_CUT:
            return
        card = cards.iloc[row]
        if card["slide"] != slide.fingerprint:
            self.desk.prepare(card["slide"])
            return
        left, top, right, bottom = self.camera.view
        width, height = right - left, bottom - top
        x, y = card["x"] + (card["size"] - width) / 2, card["y"] + (card["size"] - height) / 2
        down = self.camera.downsample
        size = round(width / down), round(height / down)
        self.desk.jobs.start(
            "Loading the next patch",
            lambda _: slide.read(x, y, *size, down * slide.frame.mpp),
            quiet=True,
        )
