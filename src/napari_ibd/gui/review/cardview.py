"""One virtual list of thumbnails. Only the rows in view cost anything."""

from math import isnan
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QRect, QSize, QStringListModel, Qt
from qtpy.QtGui import QColor, QPainter, QPen
from qtpy.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from napari_ibd.core.values import Array
from napari_ibd.gui.review.thumbnails import Thumb, Thumbnails
from napari_ibd.reports.overlay import MARK_COLOURS
from napari_ibd.review.cards import no_cards

CELL = 86


class CardView(QListView):
    """Its model holds only blank rows, so that Qt never has to ask Python about those unseen."""

    def __init__(self, thumbnails: Thumbnails) -> None:
        super().__init__()
        self.thumbnails = thumbnails
        self.cards = no_cards()
        self.cam_of = ""
        self.rows = QStringListModel(self)
        self.setModel(self.rows)
        self.setItemDelegate(_Card(self))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setGridSize(QSize(CELL, CELL))
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setMinimumHeight(CELL + 8)
        self.setToolTip("Choose any number and rate them with one key. Double-click to go there.")
        thumbnails.arrived.connect(self.viewport().update)

    def show_cards(self, cards: pd.DataFrame) -> None:
        self.cards = cards
        if len(cards) != self.rows.rowCount():
            self.rows.setStringList([""] * len(cards))
        self.viewport().update()

    def chosen_rows(self) -> Array:
        spans = self.selectionModel().selection().toList()
        rows = [np.arange(span.top(), span.bottom() + 1) for span in spans]
        return np.unique(np.concatenate([np.zeros(0, int), *rows]))


class _Card(QStyledItemDelegate):
    def __init__(self, view: CardView) -> None:
        super().__init__(view)
        self.view = view

    def sizeHint(self, option: object, index: object) -> QSize:
        return QSize(CELL, CELL)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Any) -> None:
        view = self.view
        slide, number, x, y, size, *_, mark, figure = view.cards.iloc[index.row()]
        box = option.rect.adjusted(2, 2, -2, -2)
        thumb = Thumb(slide, int(number), int(x), int(y), int(size), view.cam_of)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.fillRect(box, QColor("#8a8f98"))
        if picture := view.thumbnails.get(thumb):
            painter.drawPixmap(box, picture)
        if not isnan(figure):
            _badge(
                painter, QRect(box.left(), box.bottom() - 15, 34, 16), f"{figure:.2f}", "#202630"
            )
        if mark:
            _badge(painter, QRect(box.topLeft(), QSize(box.width(), 16)), mark, MARK_COLOURS[mark])
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(QPen(QColor("#ffd400"), 3))
            painter.drawRect(box)
        painter.restore()


def _badge(painter: QPainter, box: QRect, text: str, colour: str) -> None:
    painter.fillRect(box, QColor(colour))
    painter.setPen(QColor("white"))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
