"""From the lobby into a round and out again."""

from contextlib import suppress
from pathlib import Path

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QStackedWidget

from napari_ibd.core.errors import IbdError
from napari_ibd.exchange.readers.files import can_import
from napari_ibd.gui.agreement.panel import AgreementPanel
from napari_ibd.gui.canvas.camera import Camera
from napari_ibd.gui.canvas.layers import Layers
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.rate.cover import Cover
from napari_ibd.gui.rate.curtain import Curtain
from napari_ibd.gui.rate.lobby import Lobby
from napari_ibd.gui.rate.rating import RatingPage
from napari_ibd.review.rounds.hosted import Hosted, host
from napari_ibd.review.rounds.pack import Pack, is_pack
from napari_ibd.review.rounds.round import rounds_of
from napari_ibd.review.rounds.sitting import Blinded, Sitting
from napari_ibd.study.study import is_study, open_study

OPEN_ROUND = "round of {}"
"""What a study remembers a rater's unfinished round by."""


class RateTab(QStackedWidget):
    named = Signal(str)
    """Who is rating."""
    importable = Signal(list)
    """Files that were dropped, outside a round, for the study to take in."""

    def __init__(self, desk: Desk, camera: Camera, layers: Layers, curtain: Curtain) -> None:
        super().__init__()
        self.desk, self.curtain = desk, curtain
        self.agreement = AgreementPanel(desk, camera, layers)
        self.lobby, self.cover = Lobby(desk, self.agreement), Cover(desk)
        self.rating = RatingPage(desk, camera)
        for page in (self.lobby, self.cover, self.rating):
            self.addWidget(page)
        self.lobby.entered.connect(desk.slot(self._enter_chosen))
        self.lobby.brought.connect(self.enter)
        self.cover.started.connect(self._start)
        self.cover.left.connect(self._leave)
        self.rating.stopped.connect(self._show_cover)

    def take(self, paths: list[Path]) -> bool:
        """Whether these are for this tab: a pack, answers, or the study of an unfinished round."""
        with self.desk.noticing():
            if self.curtain.drawn:
                raise IbdError("Nothing can be opened during a blind round. Stop, and leave it.")
            if all(map(can_import, paths)):  # First, as answers may have been saved in their pack.
                self.importable.emit(paths)
            elif pack := next(filter(is_pack, paths), None):
                self.enter(Pack(pack))
            else:
                return any(map(self._resume, filter(is_study, paths)))
        return True

    def enter(self, blinded: Blinded) -> None:
        with self.desk.noticing():
            self.curtain.draw(blinded.study if isinstance(blinded, Hosted) else self.desk.study)
            self.setCurrentWidget(self.cover)
            self.cover.open(blinded)

    def _resume(self, folder: Path) -> bool:
        """Straight into the round, or opening the study would show the rater its calls."""
        study = open_study(folder)
        if drawn := rounds_of(study).get(study.recall(OPEN_ROUND.format(self.desk.rater))):
            self.enter(Hosted(study, drawn))
        return drawn is not None

    def _enter_chosen(self) -> None:
        if study := self.desk.study:
            self.enter(host(study, self.lobby.rounds.currentText()))

    def _start(self, sitting: Sitting) -> None:
        self.named.emit(sitting.rater)
        self._note_place(unfinished=True)
        self.setCurrentWidget(self.rating)
        self.rating.begin(sitting)

    def _show_cover(self) -> None:
        self._note_place(unfinished=bool(self.rating.sitting.open_places()))
        self.setCurrentWidget(self.cover)
        self.cover.open(self.cover.blinded)

    def _leave(self) -> None:
        self._note_place(unfinished=False)
        self.curtain.lift()
        self.setCurrentWidget(self.lobby)

    def _note_place(self, *, unfinished: bool) -> None:
        if isinstance(hosted := self.cover.blinded, Hosted):
            key = OPEN_ROUND.format(self.desk.rater)
            with suppress(IbdError):  # The first answer says so, if the study cannot be written.
                hosted.study.remember(key, hosted.round.name if unfinished else None)
