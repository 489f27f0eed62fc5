"""Where the window keeps a study that nobody named."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from platformdirs import user_data_path

from napari_ibd.core.errors import IbdError
from napari_ibd.slides.slide import open_slide
from napari_ibd.study.study import Study, is_study, open_study


def studies_folder() -> Path:
    """Not Documents, which is often copied to a cloud."""
    return user_data_path("napari-ibd", appauthor=False) / "studies"


def study_for(slide: Path, folder: Path) -> Study:
    """The study that already holds this slide, wherever it was then, or else the folder's."""
    with suppress(IbdError):
        opened = open_slide(slide)
        for known in sorted(filter(is_study, studies_folder().glob("*"))):
            with suppress(IbdError):
                if (study := open_study(known)).register.find(opened):
                    return study
    return _own_study(folder)


def study_for_table(table: Path, opened: Study | None) -> Study:
    """A study that the user opened, or else the table's own."""
    return opened if opened and was_named(opened) else _own_study(table)


def was_named(study: Study) -> bool:
    return study.folder.parent != studies_folder().resolve()


def _own_study(path: Path) -> Study:
    path = path.resolve()
    return open_study(studies_folder() / f"{path.stem}-{sha256(bytes(path)).hexdigest()[:6]}")
