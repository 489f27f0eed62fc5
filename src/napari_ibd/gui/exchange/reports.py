"""The reports of a patient and of the study, in the menu for files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QFileDialog

from napari_ibd.gui.jobs import Job
from napari_ibd.study.study import Study

if TYPE_CHECKING:
    from napari_ibd.gui.exchange.menu import ExchangeMenu

TIPS = {
    False: "One page to read or print.",
    True: "Patients, slides and raters get codes, and notes are left out.",
}


class Reports:
    def __init__(self, menu: ExchangeMenu) -> None:
        self.menu, self.desk = menu, menu.desk
        for codes, tip in TIPS.items():
            end = f"{', with codes' * codes}…"
            menu.add(
                f"Report of this patient{end}",
                f"{tip} Name the slide's patient under Analyse first.",
                partial(self._write, codes, self._patient),
                self._patient,
            )
            menu.add(f"Report of the study{end}", tip, partial(self._write, codes, lambda: None))
        menu.menu().addSeparator()

    def _patient(self) -> str | None:
        study, slide = self.desk.study, self.desk.slide
        return study.details(slide).get("patient") if study and slide else None

    def _write(self, codes: bool, whose: Callable[[], str | None]) -> None:
        study, patient = self.desk.study, whose()
        assert study is not None
        offered = str(study.folder / "report.html")
        if chosen := QFileDialog.getSaveFileName(self.menu, "The report", offered, "*.html")[0]:
            out = Path(chosen if chosen.lower().endswith((".html", ".htm")) else f"{chosen}.html")
            self.desk.jobs.start(
                "Writing the report",
                lambda job: _report(job, study, out, patient, codes),
                self._show,
            )

    def _show(self, page: Path) -> None:
        self.desk.told.emit(f"Saved {page}")
        QDesktopServices.openUrl(QUrl.fromLocalFile(page))


def _report(job: Job, study: Study, out: Path, patient: str | None, codes: bool) -> Path:
    from napari_ibd.reports.case.page import report

    return report(study, out, patient=patient, codes=codes, progress=job)
