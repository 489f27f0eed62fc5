"""Notices, progress, where the work is kept, and on which device it runs."""

from qtpy.QtCore import Qt, QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QProgressBar, QVBoxLayout, QWidget
from superqt import QElidingLabel

from napari_ibd.core.values import NOT_FOR_DIAGNOSIS, Progress
from napari_ibd.gui.controls import button, label, plain, row, tool
from napari_ibd.gui.desk import Desk

MOST_NOTICES = 3
COMPLAINT, REMARK = "#8f2d1f", "#1f5a8f"


class Footer(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self.complaints: list[str] = []
        self.notice = label(wrap=True)
        self.notice.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.banner = row(self.notice, tool("✕", "Dismiss", self.dismiss))
        self.bar = QProgressBar()
        self.cancel = button("Cancel", "Stop. What is finished is kept.", desk.jobs.cancel)
        self.progress = row(self.bar, self.cancel)
        self.place = QElidingLabel()
        self.place.setElideMode(Qt.TextElideMode.ElideMiddle)
        self.place.setTextFormat(Qt.TextFormat.PlainText)
        self.saved = row(self.place, tool("Folder", "Open the study's folder", self._reveal))
        self.device = label()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        for widget in (self.banner, self.progress, self.saved):
            layout.addWidget(widget)
            widget.hide()
        layout.addWidget(row(label(NOT_FOR_DIAGNOSIS), None, self.device))
        desk.complained.connect(self._complain)
        desk.told.connect(self._tell)
        desk.study_changed.connect(self._show_place)
        desk.jobs.progressed.connect(self._show_progress)
        desk.jobs.changed.connect(lambda: self.progress.setVisible(desk.jobs.busy()))

    def dismiss(self) -> None:
        self.complaints.clear()
        self.banner.hide()

    def _complain(self, text: str) -> None:
        if text not in self.complaints:
            self.complaints.append(text)
        hidden = len(self.complaints) - MOST_NOTICES
        lines = self.complaints[-MOST_NOTICES:] + [f"… and {hidden} more"] * (hidden > 0)
        self._show("\n".join(lines), COMPLAINT)
        self.notice.setToolTip("".join(map(plain, self.complaints)))

    def _tell(self, text: str) -> None:
        if not self.complaints:
            self._show(text, REMARK)

    def _show(self, text: str, colour: str) -> None:
        self.notice.setText(text)
        self.notice.setStyleSheet(f"background: {colour}; color: white; padding: 6px")
        self.banner.setVisible(bool(text))

    def _show_progress(self, progress: Progress) -> None:
        self.bar.setRange(0, max(progress.total, 1))
        self.bar.setValue(progress.done)
        self.bar.setFormat(f"{progress.stage}{': %p%' if progress.total else '…'}")

    def _show_place(self) -> None:
        if study := self.desk.study:
            self.place.setText(f"Saved in {study.folder}")
            self.place.setToolTip(plain(f"Every edit is saved at once in {study.folder}"))
            self.saved.show()

    def _reveal(self) -> None:
        if study := self.desk.study:
            QDesktopServices.openUrl(QUrl.fromLocalFile(study.folder))
