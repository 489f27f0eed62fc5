"""The real window, worked with keys and mouse."""

import napari
import numpy as np
from qtpy.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QApplication

from napari_ibd.gui.launch import furnish

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
SHIFT, CTRL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


class Window:
    def __init__(self, qtbot):
        self.qtbot, self.viewer = qtbot, napari.Viewer()
        self.viewer.window.resize(1366, 768)
        self.dock = furnish(self.viewer)
        self.desk, self.qt = self.dock.desk, self.dock.window()
        self.complaints = []
        self.desk.complained.connect(self.complaints.append)
        self.qt.activateWindow()
        qtbot.waitUntil(self.qt.isActiveWindow)
        self.settle()

    def settle(self):
        """Until all background work is done and drawn."""
        self.qtbot.wait(20)
        while not self.desk.jobs.idle:
            self.qtbot.waitUntil(lambda: self.desk.jobs.idle, timeout=180_000)
            self.qtbot.wait(20)

    def drop(self, *paths):
        data, at = QMimeData(), QPointF(100, 100)
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        copy = Qt.DropAction.CopyAction
        QApplication.sendEvent(self.dock.canvas, QDragEnterEvent(at, copy, data, LEFT, NONE))
        QApplication.sendEvent(self.dock.canvas, QDropEvent(at, copy, data, LEFT, NONE))
        self.settle()

    def tab(self, name):
        tabs = self.dock.tabs
        [index] = [n for n in range(tabs.count()) if tabs.tabText(n) == name]
        QTest.mouseClick(tabs, LEFT, NONE, tabs.tabRect(index).center())
        self.settle()

    def press(self, text):
        """Click the visible button with this text."""
        buttons = self.qt.findChildren(QAbstractButton)
        [button] = [b for b in buttons if b.text() == text and b.isVisible()]
        QTest.mouseClick(button, LEFT, NONE, QPoint(8, button.height() // 2))
        self.settle()

    def type(self, field, text):
        field.setFocus()
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.settle()

    def keys(self, *keys):
        for key in keys:
            QTest.keySequence(QApplication.focusWidget() or self.qt, QKeySequence(key))
            self.settle()

    def choose(self, box, text):
        box.setCurrentText(text)
        assert box.currentText() == text
        box.textActivated.emit(text)
        self.settle()

    def on_canvas(self, x, y):
        """Where a level-0 point is, asked of napari's own camera."""
        mpp, camera, canvas = self.desk.slide.mpp, self.viewer.scene.camera, self.dock.canvas
        down, across = (np.multiply((y, x), mpp) - mpp / 2 - camera.center[-2:]) * camera.zoom
        return QPoint(round(canvas.width() / 2 + across), round(canvas.height() / 2 + down))

    def drag(self, *points, held=NONE):
        """With one point, a click."""
        canvas, places = self.dock.canvas, [self.on_canvas(*point) for point in points]
        QTest.mousePress(canvas, LEFT, held, places[0])
        for place in places[1:]:
            QTest.mouseMove(canvas, place)
            self.qtbot.wait(30)
        QTest.mouseRelease(canvas, LEFT, held, places[-1])
        self.settle()

    def screenshot(self):
        """The canvas as RGB, without the panels over it."""
        self.settle()
        return self.viewer.screenshot(canvas_only=True, flash=False)[..., :3].astype(int)

    def close(self):
        if self.viewer:
            self.desk.close()
            self.viewer.close()
            self.viewer = None
            self.qtbot.wait(20)
