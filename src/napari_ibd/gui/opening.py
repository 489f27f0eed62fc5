"""Files and folders that the user brings, as slides of a study."""

from collections.abc import Sequence
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QWidget

from napari_ibd.core.errors import IbdError
from napari_ibd.core.values import Progress
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.jobs import Job
from napari_ibd.pipeline.batch import expand
from napari_ibd.review.places import study_for, was_named
from napari_ibd.slides.slide import open_slide
from napari_ibd.study.study import Study, is_study, open_study


def open_paths(desk: Desk, paths: Sequence[Path]) -> None:
    """Open a study, or slides. These join a study that the user opened, or else get their own."""
    with desk.noticing():
        if folder := next(filter(is_study, paths), None):
            desk.use(open_study(folder))
            show_something(desk)
            return
        first, *rest = expand(paths)
        if not rest:
            open_slide(first)  # One bad file is no reason to leave the study that is open.
        study = desk.study
        if not study or not was_named(study):
            study = study_for(first, first.parent if first == paths[0] else paths[0])
        slide = None
        with desk.noticing():
            slide = study.add(first)
        desk.use(study)
        desk.sync()
        if slide and not (rest and desk.slide):
            desk.show(slide.fingerprint)
        if rest:
            _add(desk, study, rest)


def find_again(desk: Desk, parent: QWidget) -> None:
    """Ask where the study's slides are now, and know them there by their content."""
    folder = QFileDialog.getExistingDirectory(parent, "The folder that now holds the slides")
    if folder and (study := desk.study):

        def look(job: Job) -> int:
            return len(study.register.find_again(expand([folder]), job))

        def tell(count: int) -> None:
            desk.sync()
            desk.told.emit(f"Found {count} of the study's slides in {folder}.")
            show_something(desk)

        desk.jobs.start("Looking for slides", look, tell)


def _add(desk: Desk, study: Study, paths: list[Path]) -> None:
    def add(job: Job) -> None:
        for done, path in enumerate(paths):
            job(Progress("Adding slides", done, len(paths)))
            try:
                study.add(path)
            except IbdError as error:
                job.post(desk.complained.emit, str(error))

    def finish() -> None:
        desk.sync()
        show_something(desk)

    desk.jobs.start(f"Adding {paths[0].name}", add, finally_=finish)


def show_something(desk: Desk) -> None:
    if desk.catalogue.items and not desk.slide:
        with desk.noticing():
            desk.show(next(iter(desk.catalogue.items)))
