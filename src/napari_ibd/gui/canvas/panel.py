"""A small panel that floats in a corner of the slide."""

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QFrame, QLayout, QVBoxLayout, QWidget

GAP = 10
STYLE = """
    Panel { background: #e6202630; border-radius: 6px; }
    QWidget { color: #f2f4f7; } Panel > QWidget { background: transparent; }
    QToolButton { background: #414a57; border-radius: 3px; padding: 2px 3px; }
    QToolButton:hover { background: #5a6575; }
"""


class Panel(QFrame):
    def __init__(self, *, top: bool) -> None:
        super().__init__()
        self._top = top
        self._wanted = False
        self.setStyleSheet(STYLE)
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(8, 6, 8, 6)
        self.column.setSpacing(3)
        self.column.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)

    def float_over(self, canvas: QWidget) -> None:
        self.setParent(canvas)
        canvas.installEventFilter(self)
        self.installEventFilter(self)
        self.want(self._wanted)

    def want(self, wanted: bool) -> None:
        """Show it, if it has a canvas: alone it would be a window."""
        self._wanted = wanted
        self.setVisible(wanted and self.parentWidget() is not None)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.Show) and (over := self.parentWidget()):
            top = GAP if self._top else over.height() - self.height() - GAP
            self.move(over.width() - self.width() - GAP, top)
        return False
