"""The patches that matter most, of a section, a slide or the whole study."""

from contextlib import suppress

import numpy as np
import pandas as pd
from qtpy.QtCore import QItemSelection, QItemSelectionModel, Signal
from qtpy.QtWidgets import QCheckBox, QWidget

from napari_ibd.core.errors import IbdError
from napari_ibd.gui.controls import combo, fill, row
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.jobs import Job
from napari_ibd.gui.review.cardview import CardView
from napari_ibd.gui.review.selection import Selection
from napari_ibd.gui.review.thumbnails import Thumbnails
from napari_ibd.review import cards
from napari_ibd.review.cards import Order, Query

SLIDE, SECTION, STUDY = SCOPES = ("Slide", "Section", "Study")
JOB = "Gathering patches"


class Gallery(QWidget):
    """A rating changes a card's mark but not its place, so nothing moves under the user."""

    opened = Signal(int)

    def __init__(self, desk: Desk, selection: Selection) -> None:
        super().__init__()
        self.desk, self.selection = desk, selection
        self.scope = combo("Whose patches to show", desk.slot(self._ask), *SCOPES)
        self.order = combo("J and K step through them in this order", desk.slot(self._ask), *Order)
        self.order.setMinimumWidth(170)
        self.cam = QCheckBox("Grad-CAM")
        self.cam.setToolTip("Lay Grad-CAM over the thumbnails")
        self.view = CardView(Thumbnails(desk))
        fill(self, row(self.scope, self.order, self.cam), self.view)
        self._query = Query("")
        self._section: int | None = None
        self._following = self._asked = False
        self.cam.toggled.connect(self._show_cam)
        self.view.selectionModel().selectionChanged.connect(self._select)
        self.view.doubleClicked.connect(lambda index: self.opened.emit(index.row()))
        desk.study_changed.connect(self._start_over)
        desk.slide_changed.connect(self._follow_slide)
        desk.result_changed.connect(self._follow_result)
        desk.overlay_changed.connect(self._follow_finding)
        desk.stored.connect(self._follow_ratings)
        selection.changed.connect(self._follow_selection)

    @property
    def current(self) -> int:
        """The row of the patch chosen last, or -1."""
        return self.view.currentIndex().row()

    def _start_over(self) -> None:
        self.scope.setCurrentText(SLIDE)
        self.order.setCurrentText(Order.HEAT)
        self._ask()

    def _ask(self) -> None:
        """Start over, with what the user has chosen."""
        desk, order = self.desk, Order(self.order.currentText())
        self._query, self._asked = Query(desk.finding, order), True
        self._show_cam()
        try:
            if order is Order.LIKENESS:
                self._query = self._query.like(desk.sheet, self.selection.in_view)
            elif order is Order.UNCERTAINTY:
                self._query.check_scored(desk.sheet)
        except IbdError:
            self.order.setCurrentText(Order.HEAT)
            self._ask()
            raise
        if order is Order.DOUBT and (study := desk.study):
            query = self._query
            desk.jobs.start(JOB, lambda job: query.doubting(study, job), self._gather)
        else:
            self._gather(self._query)

    def _gather(self, query: Query) -> None:
        desk, self._query, self._section = self.desk, query, self.selection.section
        desk.jobs.cancel(JOB)
        if self.scope.currentText() == STUDY and (study := desk.study):
            at_hand = {desk.slide.fingerprint: desk.sheet} if desk.slide and desk.sheet else {}
            desk.jobs.start(JOB, lambda job: query.of_study(study, at_hand, job), self._show)
        elif desk.slide and desk.sheet and not desk.unfinished:
            section = self._section if self.scope.currentText() == SECTION else None
            self._show(query.of_slide(desk.slide.fingerprint, desk.sheet, section))
        else:
            self._show(cards.no_cards())

    def _show(self, table: pd.DataFrame) -> None:
        self._following = True
        self.view.show_cards(table)
        self.view.selectionModel().clear()
        self._following = False
        self._mirror()
        if self._asked:
            self._asked = False
            self.view.selectionModel().clearCurrentIndex()
            self.view.scrollToTop()

    def _show_cam(self) -> None:
        self.view.cam_of = self.desk.finding if self.cam.isChecked() else ""
        self.view.viewport().update()

    def _follow_finding(self) -> None:
        if self.desk.finding != self._query.finding:
            self.order.setCurrentText(Order.HEAT)
            self._ask()

    def _follow_slide(self) -> None:
        if self.scope.currentText() != STUDY:
            self.view.scrollToTop()

    def _follow_result(self) -> None:
        if self.scope.currentText() != STUDY:
            self._gather(self._query)

    def _follow_ratings(self, slides: set[str]) -> None:
        desk, finding, table = self.desk, self.desk.finding, self.view.cards
        if desk.slide and desk.sheet and desk.slide.fingerprint in slides:
            self._mark(desk.slide.fingerprint, desk.sheet.patches(finding))
        others = slides - {desk.slide and desk.slide.fingerprint}
        if others and (study := desk.study) and (listed := others & set(table["slide"].unique())):

            def read(job: Job) -> None:
                for slide in listed:
                    job.check()
                    with suppress(IbdError):
                        job.post(self._mark, slide, cards.marks_of(study, slide, finding))

            desk.jobs.start(f"Reading ratings {min(listed)} {len(listed)}", read, quiet=True)

    def _mark(self, slide: str, marks: np.ndarray) -> None:
        table = self.view.cards
        rows = np.flatnonzero((table["slide"] == slide) & (table["number"] < len(marks)))
        table.loc[rows, "mark"] = marks[table["number"].to_numpy()[rows]]
        self.view.viewport().update()

    def _follow_selection(self) -> None:
        if self.scope.currentText() == SECTION and self.selection.section != self._section:
            self._gather(self._query)
        elif not self._following:
            self._mirror()

    def _mirror(self) -> None:
        """Highlight the patches that were chosen elsewhere."""
        table, view, slide = self.view.cards, self.view, self.desk.slide
        near = table["number"].isin(self.selection.in_view).to_numpy().nonzero()[0]
        rows = near[(table["slide"].iloc[near] == (slide and slide.fingerprint)).to_numpy()]
        chosen = QItemSelection()
        for index in map(view.rows.index, rows.tolist()):
            chosen.select(index, index)
        self._following = True
        if len(rows):
            view.setCurrentIndex(view.rows.index(int(rows[-1])))
        view.selectionModel().select(chosen, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._following = False

    def _select(self) -> None:
        if not self._following:
            self._following = True
            self.selection.choose_cards(self.view.cards.iloc[self.view.chosen_rows()])
            self._following = False
