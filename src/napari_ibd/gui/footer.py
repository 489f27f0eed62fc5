"""Notices, progress, where the work is kept, and on which device it runs."""

from qtpy.QtCore import Qt, QTimer, QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QProgressBar, QVBoxLayout, QWidget
from superqt import QElidingLabel

from napari_ibd.core.values import NOT_FOR_DIAGNOSIS, Progress
from napari_ibd.gui.controls import button, label, plain, row, tool
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.opening import find_again

MOST_NOTICES = 3
BRIEF_MS = 300
"""A job as short as this shows no bar, which would only flicker."""
COMPLAINT, REMARK = "#8f2d1f", "#1f5a8f"


class Footer(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self.complaints: list[str] = []
        self.notice = label(wrap=True)
        self.notice.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.find_ = tool("Find…", "Show where the slides are now", self._find_again)
        self.banner = row(self.notice, self.find_, tool("✕", "Dismiss", self.dismiss))
        self.bar = QProgressBar()
        self.cancel = button("Cancel", "Stop. What is finished is kept.", desk.jobs.cancel)
        self.progress = row(self.bar, self.cancel)
        self.place = QElidingLabel()
        self.place.setElideMode(Qt.TextElideMode.ElideMiddle)
        self.place.setTextFormat(Qt.TextFormat.PlainText)
        self.who = tool("", "Ratings carry this name. Click to change it.", lambda: None)
        self.saved = row(
            self.place, self.who, tool("Folder", "Open the study's folder", self._reveal)
        )
        self.device = label()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        for widget in (self.banner, self.progress, self.saved):
            layout.addWidget(widget)
            widget.hide()
        layout.addWidget(row(label(NOT_FOR_DIAGNOSIS), None, self.device))
        desk.complained.connect(self._complain)
        desk.slide_missing.connect(self.find_.show)
        desk.told.connect(self._tell)
        desk.study_changed.connect(self._show_place)
        desk.jobs.progressed.connect(self._show_progress)
        self._delay = QTimer(self, interval=BRIEF_MS, singleShot=True)
        self._delay.timeout.connect(lambda: self.progress.setVisible(desk.jobs.busy()))
        desk.jobs.changed.connect(self._follow_jobs)
        desk.stored.connect(lambda: self._tell(""))

    def dismiss(self) -> None:
        self.complaints.clear()
        self.notice.clear()
        self.notice.setToolTip("")
        self.banner.hide()

    def _find_again(self) -> None:
        self.dismiss()
        find_again(self.desk, self)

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
        self.find_.hide()
        self.notice.setText(text)
        self.notice.setStyleSheet(f"background: {colour}; color: white; padding: 6px")
        self.banner.setVisible(bool(text))

    def _follow_jobs(self) -> None:
        if not self.desk.jobs.busy():
            self._delay.stop()
            self.progress.hide()
        elif not self._delay.isActive():
            self._delay.start()

    def _show_progress(self, progress: Progress) -> None:
        self.bar.setRange(0, max(progress.total, 1))
        self.bar.setUpdatesEnabled(False)  # Or Qt would redraw the window before it returns.
        self.bar.setValue(progress.done)
        self.bar.setUpdatesEnabled(True)
        self.bar.setFormat(f"{progress.stage}{': %p%' if progress.total else '…'}")

    def _show_place(self) -> None:
        folder = self.desk.study.folder if self.desk.study else ""
        self.place.setText(f"Saved in {folder}")
        self.place.setToolTip(plain(f"Every edit is saved at once in {folder}"))
        self.saved.setVisible(bool(folder))

    def _reveal(self) -> None:
        if study := self.desk.study:
            QDesktopServices.openUrl(QUrl.fromLocalFile(study.folder))
