"""The reports of a patient and of the study, in the menu for files."""

from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QFileDialog

from napari_ibd.gui.jobs import Job
from napari_ibd.study.study import Study

if TYPE_CHECKING:
    from napari_ibd.gui.exchange.menu import ExchangeMenu


class Reports:
    def __init__(self, menu: ExchangeMenu) -> None:
        self.menu, self.desk = menu, menu.desk
        menu.add(
            "Report of this patient…",
            "One page to read or print. Name the slide's patient under Analyse first.",
            lambda: self._write(self._patient()),
            self._patient,
        )
        menu.add("Report of the study…", "One page to read or print", lambda: self._write(None))
        self.codes = menu.menu().addAction("Use codes for names in reports")
        self.codes.setToolTip("For patients, slides and raters. Notes are left out.")
        self.codes.setCheckable(True)
        menu.menu().addSeparator()

    def _patient(self) -> str | None:
        study, slide = self.desk.study, self.desk.slide
        return study.details(slide).get("patient") if study and slide else None

    def _write(self, patient: str | None) -> None:
        study, codes = self.desk.study, self.codes.isChecked()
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
