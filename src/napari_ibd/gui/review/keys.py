"""Keys that work wherever the focus is, except in a text box."""

from collections.abc import Callable, Mapping
from typing import cast

from qtpy.QtCore import QEvent, QObject
from qtpy.QtGui import QKeyEvent, QKeySequence, QShortcut
from qtpy.QtWidgets import QApplication, QWidget


def bind(owner: QWidget, table: Mapping[str, Callable[[], object]]) -> None:
    """Qt's shortcuts come before any layer's keys, and are off while `owner` is hidden."""
    for keys, action in table.items():
        shortcut = QShortcut(QKeySequence(keys), owner)
        shortcut.setAutoRepeat(False)
        shortcut.activated.connect(action)


class HeldKey(QObject):
    """Calls `held` with True when the key goes down, and with False when it comes up."""

    def __init__(self, owner: QWidget, key: str, held: Callable[[bool], object]) -> None:
        super().__init__(owner)
        self.held = held
        self.application = cast(QApplication, QApplication.instance())
        bind(owner, {key: self._press})

    def _press(self) -> None:
        self.held(True)
        self.application.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        repeated = isinstance(event, QKeyEvent) and event.isAutoRepeat()
        if event.type() in (QEvent.Type.KeyRelease, QEvent.Type.WindowDeactivate) and not repeated:
            self.application.removeEventFilter(self)
            self.held(False)
        return False
