"""From a spreadsheet, or the open study's ratings, to a model."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import Qt, QUrl, Signal
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QFileDialog, QScrollArea

import napari_ibd as ibd
from napari_ibd.core.errors import IbdError
from napari_ibd.core.words import counted
from napari_ibd.gui.controls import Fold, button, column, listed, row, text_box
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.jobs import Job
from napari_ibd.gui.opening import show_something
from napari_ibd.gui.train import work
from napari_ibd.gui.train.confirm import Confirmation
from napari_ibd.gui.train.drafting import Drafting
from napari_ibd.gui.train.form import VALIDATIONS, Basics, Expert, free_folder, in_this_tab, path_in
from napari_ibd.review.places import study_for_table
from napari_ibd.study.cohort.draft import Draft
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
    began = Signal()
    """Earlier complaints no longer hold."""

    def __init__(self, desk: Desk, models: Callable[[], Sequence[Path]]) -> None:
        super().__init__()
        self.desk, self.models = desk, models
        self.basics, self.expert = Basics(), Expert()
        self.confirmation: Confirmation | None = None
        self._report = Path()
        draft = button("Draft…", "Make a table from a folder and a label sheet", self._ask_draft)
        tip = "Test the model that is chosen under Analyse, on patients whom it never saw"
        evaluate = button("Evaluate", tip, desk.slot(self._start_evaluation))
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
        self.text = text_box(INTRODUCTION)
        self.text.setToolTip("What was understood, what is wrong, and the figures")
        more = Fold("More settings", self.expert.native)
        actions = column(row(draft, self.check, evaluate, self.audit), self.train)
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

    def _start_evaluation(self) -> None:
        if len(models := self.models()) != 1:
            raise IbdError("Choose the one model to evaluate, under Analyse.")
        self._read(lambda study, _: self._evaluate(study, models[0]))

    def _ask_draft(self) -> None:
        def draft(folder: Path | None, options: dict[str, Any]) -> None:
            with self.desk.noticing():
                self._draft(folder, options)

        self.drafting = Drafting(self, draft)
        self.drafting.open()

    def _draft(self, folder: Path | None, options: dict[str, Any]) -> None:
        def show(draft: Draft) -> None:
            self.basics.cohort.value = draft.path
            columns = f"{counted(len(draft.table), 'row')} of {', '.join(draft.table)}"
            lines = [
                f"Wrote {draft.path}: {columns}.",
                *map(in_this_tab, draft.notes),
                "Press Check.",
            ]
            self.text.setPlainText("\n\n".join(lines))

        if not folder:
            raise IbdError("A draft needs the folder of slides. Press Draft again, and name it.")
        offered = str(folder / "cohort.csv")
        if out := QFileDialog.getSaveFileName(self, "The new table", offered, "*.csv")[0]:
            self._run(lambda _: ibd.draft_cohort(folder, out, overwrite=True, **options), show)

    def _read(self, then: Callable[[Study, list[str]], None] | None) -> None:
        """Say what was understood. With `then`, keep a table in its study and go on."""
        table, names, reading = (
            path_in(self.basics.cohort),
            listed(self.basics.findings.value),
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

        def show(outcome: work.Outcome) -> None:
            self._show(outcome)
            self.trained.emit(out)

        self._run(partial(work.train, study, recipe, findings, out, options), show)

    def _audit(self, study: Study, findings: list[str], options: dict[str, Any]) -> None:
        if len(findings) != 1:
            raise IbdError(f"An audit takes one finding. Name one of: {', '.join(findings)}.")
        out = free_folder(study.folder / "audits", "audit")
        self._run(partial(work.audit, study, findings[0], out, options), self._show)

    def _evaluate(self, study: Study, model: Path) -> None:
        out = free_folder(study.folder / "evaluations", model.name)
        self._run(partial(work.evaluate, study, model, out), self._show)

    def _show(self, outcome: work.Outcome) -> None:
        text, self._report = outcome
        self.text.setPlainText(text)
        self.report.setVisible(self._report.exists())

    def _run[T](self, task: Callable[[Job], T], then: Callable[[T], object]) -> None:
        """A list of problems is too long for a notice, so it goes where the summary would."""

        def guarded(job: Job) -> T:
            try:
                return task(job)
            except IbdError as error:
                job.post(self.text.setPlainText, message := in_this_tab(str(error)))
                raise IbdError(message.partition("\n")[0]) from error

        self.began.emit()
        self.desk.jobs.start(JOB, guarded, then)

    def _open_report(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._report))
