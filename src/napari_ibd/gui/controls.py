"""Qt's small controls, each with its tooltip, and with text that stays text."""

from collections.abc import Callable
from html import escape

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QFontDatabase, QImage, QPixmap
from qtpy.QtWidgets import (
    QAbstractButton,
    QBoxLayout,
    QComboBox,
    QDialog,
    QLabel,
    QPlainTextEdit,
    QPushButton,
    QToolButton,
    QWidget,
)

from napari_ibd.core.values import Pixels


def label(text: str = "", *, wrap: bool = False, bold: bool = False) -> QLabel:
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(wrap)
    if wrap:
        widget.setMinimumWidth(1)  # A long path must not widen the dock.
    if bold:
        widget.setStyleSheet("font-weight: bold")
    return widget


def plain(text: str) -> str:
    """For a tooltip, which would take a user's text for markup."""
    return f"<p>{escape(text)}</p>"


def listed(text: str) -> list[str]:
    """What a user typed with commas between."""
    return [entry.strip() for entry in text.split(",") if entry.strip()]


def button(text: str, tip: str, action: Callable[[], object]) -> QPushButton:
    return _wired(QPushButton(), text, tip, action)


def tool(text: str, tip: str, action: Callable[[], object]) -> QToolButton:
    return _wired(QToolButton(), text, tip, action)


def combo(tip: str, chosen: Callable[..., object], *choices: str) -> QComboBox:
    """`chosen` hears only of what the user picks."""
    widget = QComboBox()
    widget.addItems(choices)
    widget.setToolTip(tip)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    widget.textActivated.connect(chosen)
    return widget


def row(*widgets: QWidget | None, spacing: int = 5) -> QWidget:
    """None is a gap that stretches."""
    return _lay_out(QWidget(), QBoxLayout.Direction.LeftToRight, widgets, spacing)


def column(*widgets: QWidget | None, spacing: int = 5) -> QWidget:
    return _lay_out(QWidget(), QBoxLayout.Direction.TopToBottom, widgets, spacing)


def fill(owner: QWidget, *widgets: QWidget) -> None:
    """Lay widgets out from top to bottom. The room left goes to those that can grow."""
    _lay_out(owner, QBoxLayout.Direction.TopToBottom, widgets, 4)


class Fold(QWidget):
    """Expert settings, folded away."""

    def __init__(self, title: str, content: QWidget) -> None:
        super().__init__()
        self.title, self.content = title, content
        self.toggle = button("", f"Show or hide: {title}", lambda: self.open(content.isHidden()))
        self.toggle.setStyleSheet("text-align: left; background: none; padding: 3px")
        fill(self, self.toggle, content)
        self.open(False)

    def open(self, opened: bool = True) -> None:
        self.toggle.setText(f"{'▾' if opened else '▸'} {self.title}")
        self.content.setVisible(opened)


def text_box(text: str) -> QPlainTextEdit:
    """For text whose columns line up."""
    box = QPlainTextEdit(text, readOnly=True)
    box.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    return box


def show_text(parent: QWidget, title: str, text: str) -> None:
    show_aside(parent, title, text_box(text))


def show_aside(parent: QWidget | None, title: str, content: QWidget) -> None:
    """In a window of its own, which leaves the main one at work."""
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    fill(dialog, content)
    dialog.resize(680, 560)
    dialog.show()


def pixmap(pixels: Pixels) -> QPixmap:
    pixels = np.ascontiguousarray(pixels)
    height, width = pixels.shape[:2]
    return QPixmap(
        QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888).copy()
    )


def _wired[B: QAbstractButton](widget: B, text: str, tip: str, action: Callable[[], object]) -> B:
    widget.setText(text)
    widget.setToolTip(tip)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.clicked.connect(lambda: action())
    return widget


def _lay_out(
    box: QWidget, direction: QBoxLayout.Direction, widgets: tuple[QWidget | None, ...], spacing: int
) -> QWidget:
    layout = QBoxLayout(direction, box)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for widget in widgets:
        if widget is None:
            layout.addStretch()
        else:
            layout.addWidget(widget)
    return box
