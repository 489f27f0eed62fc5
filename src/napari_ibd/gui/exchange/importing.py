"""Annotations, ratings and heatmaps into the open study, once the user has seen their classes."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING

from qtpy.QtWidgets import QCheckBox, QComboBox, QFileDialog, QLineEdit

from napari_ibd.core.errors import IbdError
from napari_ibd.core.values import Progress
from napari_ibd.gui.exchange.asking import Asking
from napari_ibd.gui.jobs import Job
from napari_ibd.study.register import Entry
from napari_ibd.study.study import Study

if TYPE_CHECKING:
    from napari_ibd.exchange.readers.contents import Contents
    from napari_ibd.gui.exchange.menu import ExchangeMenu

FILES = "*.geojson *.json *.gz *.zip *.xml *.csv *.tsv *.txt *.xlsx"
MOST_CLASSES = 12
"""That the dialog lists. Rarer ones become the findings of their names."""


class Importing:
    def __init__(self, menu: ExchangeMenu) -> None:
        self.menu, self.desk = menu, menu.desk
        tip = "From QuPath, ASAP, ImageScope or WSInfer, or a table. Or drop them on the window."
        menu.add("Import annotations, ratings or heatmaps…", tip, self._browse)

    def _browse(self) -> None:
        if chosen := QFileDialog.getOpenFileNames(self.menu, "Files to import", "", FILES)[0]:
            self.take(list(map(Path, chosen)))

    def take(self, paths: Sequence[Path]) -> None:
        if not (study := self.desk.study):
            self.desk.complained.emit(f"{paths[0].name} goes into a study. Open that one first.")
            return
        in_view = study.register.get(self.desk.slide) if self.desk.slide else None
        self.desk.jobs.start(
            "Reading files",
            lambda job: self._read(job, study, paths, in_view if len(paths) == 1 else None),
            lambda read: self._ask(study, *read),
        )

    def _read(
        self, job: Job, study: Study, paths: Sequence[Path], in_view: Entry | None
    ) -> tuple[dict[Contents, Entry | None], list[str]]:
        """Each file with its slide. A pack's answers leave nothing to ask, and go in at once."""
        from napari_ibd.exchange.imports import import_file
        from napari_ibd.exchange.names import Names
        from napari_ibd.exchange.readers.choice import read_file
        from napari_ibd.exchange.readers.files import is_answers

        files, said, names = {}, [], Names(study)
        for done, path in enumerate(paths):
            job(Progress("Reading files", done, len(paths)))
            try:
                if is_answers(path):
                    said.append(import_file(path, study))
                else:
                    files[read_file(path)] = names.named_by(path) or in_view
            except IbdError as error:
                job.post(self.desk.complained.emit, str(error))
        return files, said

    def _ask(self, study: Study, files: dict[Contents, Entry | None], said: list[str]) -> None:
        if said:
            self._tell(said)
        if not files:
            return
        meanings: dict[str, QComboBox] = {}

        def start() -> None:
            chosen = {name: box.currentText().strip() for name, box in meanings.items()}
            mapping = {name: text or "skip" for name, text in chosen.items() if text != name}
            self._import(study, files, mapping, rater.text(), uncropped.isChecked())

        self.dialog = dialog = Asking(self.menu, "Import into the study", "Import", start)
        [(first, entry), *rest] = files.items()
        onto = f" onto {entry.name}" if entry and first.rows is None else ""
        what = f"{len(files)} files" if rest else f"{first.path.name}{onto}"
        classes = sum((contents.classes() for contents in files), Counter[str]())
        dialog.say(f"{what}.{' Choose the finding that each class stands for.' * bool(classes)}")
        unnamed = set().union(*(contents.unclassified() for contents in files))
        tip = "The finding that this class stands for. Type any other."
        answers = [f"{f}{answer}" for f in self.desk.findings for answer in ("", ": no")]
        for name, count in classes.most_common(MOST_CLASSES):
            box = dialog.ask(f"{shorten(name, 40)} ({count})", tip, QComboBox(editable=True))
            default = "skip" if name in unnamed or name.endswith("*") else name
            box.addItems(list(dict.fromkeys([default, *answers, "artifact", "skip"])))
            meanings[name] = box
        rater = dialog.ask("Rater", "For all that names no rater", QLineEdit(self.desk.rater))
        uncropped = QCheckBox("The QuPath project was made with --no-crop")
        if any(contents.cropped for contents in files):
            dialog.ask("", "Positions then count from the slide's own corner", uncropped)
        dialog.open()

    def _import(
        self,
        study: Study,
        files: dict[Contents, Entry | None],
        mapping: dict[str, str],
        rater: str,
        uncropped: bool,
    ) -> None:
        from napari_ibd.exchange.imports import take

        said, author = [], self.desk.rater

        def work(job: Job) -> None:
            for done, (contents, entry) in enumerate(files.items()):
                job(Progress("Importing", done, len(files)))
                own = {name: mapping[name] for name in contents.classes() if name in mapping}
                into = partial(take, author=author, uncropped=uncropped, progress=job)
                try:
                    said.append(into(contents, study, entry, own, rater))
                except IbdError as error:
                    job.post(self.desk.complained.emit, str(error))

        before = self.desk.findings

        def show() -> None:
            self._tell(said)
            if new := [finding for finding in self.desk.findings if finding not in before]:
                self.desk.choose(new[0])

        self.desk.jobs.start("Importing", work, finally_=show)

    def _tell(self, said: list[str]) -> None:
        self.desk.sync()
        more = [f"… and {len(said) - 3} more files"] * (len(said) > 3)
        self.desk.told.emit("\n".join(said[:3] + more))
