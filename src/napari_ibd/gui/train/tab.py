"""From a spreadsheet, or the open study's ratings, to a model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qtpy.QtCore import Qt, QUrl, Signal
from qtpy.QtGui import QDesktopServices, QFontDatabase
from qtpy.QtWidgets import QPlainTextEdit, QScrollArea

import napari_ibd as ibd
from napari_ibd.core.errors import IbdError
from napari_ibd.gui.controls import Fold, button, column, row
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.jobs import Job
from napari_ibd.gui.opening import show_something
from napari_ibd.gui.train.confirm import Confirmation
from napari_ibd.gui.train.form import VALIDATIONS, Basics, Expert, free_folder, path_in
from napari_ibd.review.places import study_for_table
from napari_ibd.study.cohort.keep import Proposal
from napari_ibd.study.study import Study

JOB = "Training"
INTRODUCTION = (
    "Choose a table with a row for each slide or section: slide, patient, and a column of yes "
    "and no for each finding. With no table, the open study's labels and ratings train."
)


class TrainTab(QScrollArea):
    """A table goes into a study first, so that later corrections feed the next training."""

    trained = Signal(Path)

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk, self.basics, self.expert = desk, Basics(), Expert()
        self.confirmation: Confirmation | None = None
        self._report = Path()
        self.check = button("Check", "Say what is understood", desk.slot(lambda: self._read(None)))
        self.audit = button(
            "Audit",
            "See whether a model would learn the hospital in place of the finding, and what helps",
            desk.slot(self._start_audit),
        )
        self.train = button("Train", "A stopped run resumes", desk.slot(self._start))
        self.train.setObjectName("main")
        self.report = button("Open the report", "Figures and curves", self._open_report)
        self.report.hide()
        self.text = QPlainTextEdit(INTRODUCTION, readOnly=True)
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.text.setToolTip("What was understood, what is wrong, and the figures")
        more = Fold("More settings", self.expert.native)
        actions = row(self.check, self.audit, self.train)
        self.setWidget(column(self.basics.native, more, actions, self.text, self.report))
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        desk.jobs.changed.connect(lambda: actions.setEnabled(not desk.jobs.busy(JOB)))

    def _start(self) -> None:
        recipe = self.basics.recipe.value
        options = self.expert.training(recipe) | VALIDATIONS[self.basics.validation.value]
        self._read(lambda study, findings: self._train(study, recipe, findings, options))

    def _start_audit(self) -> None:
        options = self.expert.auditing()
        self._read(lambda study, findings: self._audit(study, findings, options))

    def _read(self, then: Callable[[Study, list[str]], None] | None) -> None:
        """Say what was understood. With `then`, keep a table in its study and go on."""
        table, names, reading = (
            path_in(self.basics.cohort),
            self.basics.names(),
            self.expert.reading(),
        )
        if not (study := study_for_table(table, self.desk.study) if table else self.desk.study):
            raise IbdError("There is nothing to train on. Choose a table, or open a study.")

        def read(job: Job) -> tuple[Proposal, list[Path]]:
            proposal = ibd.propose_cohort(table or study, study, names, progress=job, **reading)
            proposal.check()
            shown = proposal.to_confirm if table and then else {}
            return proposal, ibd.write_overviews(shown, study.folder / "overviews", job)

        def keep(proposal: Proposal) -> None:
            def go_on(_: object) -> None:
                self.desk.use(study)
                self.desk.sync()
                show_something(self.desk)
                if then:
                    then(study, proposal.cohort.findings)

            self._run(lambda _: table and proposal.keep(self.desk.rater), go_on)

        def show(read: tuple[Proposal, list[Path]]) -> None:
            proposal, pictures = read
            self.text.setPlainText(proposal.cohort.summary())
            if pictures:
                self.confirmation = Confirmation(self, pictures)
                self.confirmation.accepted.connect(lambda: keep(proposal))
                self.confirmation.open()
            elif then:
                keep(proposal)

        self.report.hide()
        self._run(read, show)

    def _train(
        self, study: Study, recipe: str, findings: list[str], options: dict[str, Any]
    ) -> None:
        out = path_in(self.basics.out) or free_folder(study.folder / "models", recipe)

        def train(job: Job) -> tuple[str, Path]:
            from napari_ibd.models.model import REPORT
            from napari_ibd.reports.card import card_text

            page = ibd.write_training_report
            model = ibd.train(
                study, recipe, findings, out=out, progress=job, report=page, **options
            )
            return card_text(model), out / REPORT

        def show(made: tuple[str, Path]) -> None:
            card, report = made
            self._show(f"Saved in {out}, and chosen under Analyse.\n\n{card}", report)
            self.trained.emit(out)

        self._run(train, show)

    def _audit(self, study: Study, findings: list[str], options: dict[str, Any]) -> None:
        if len(findings) != 1:
            raise IbdError(f"An audit takes one finding. Name one of: {', '.join(findings)}.")
        out = free_folder(study.folder / "audits", "audit")

        def work(job: Job) -> tuple[str, Path]:
            from napari_ibd.reports.audit import PAGE

            found = ibd.audit(study, findings[0], out, progress=job, **options)
            return "\n\n".join([*found.verdict, *found.notes]), out / PAGE

        self._run(work, lambda made: self._show(*made))

    def _show(self, text: str, report: Path) -> None:
        self._report = report
        self.text.setPlainText(text)
        self.report.setVisible(report.exists())

    def _run[T](self, work: Callable[[Job], T], then: Callable[[T], object]) -> None:
        """A list of problems is too long for a notice, so it goes where the summary would."""

        def guarded(job: Job) -> T:
            try:
                return work(job)
            except IbdError as error:
                job.post(self.text.setPlainText, str(error))
                raise IbdError(str(error).partition("\n")[0]) from error

        self.desk.jobs.start(JOB, guarded, then)

    def _open_report(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._report))
