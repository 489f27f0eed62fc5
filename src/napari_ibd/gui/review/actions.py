"""What the keys and buttons of the Review tab do to the study."""

from collections.abc import Callable

import shapely
from qtpy.QtCore import QObject, Signal

from napari_ibd.core.errors import IbdError
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.review.selection import Selection
from napari_ibd.inference.aggregation import NO, YES
from napari_ibd.review.corrections import Corrections
from napari_ibd.review.history import History
from napari_ibd.review.sheet import EXCLUDED


class Actions(QObject):
    """Each writes first. The window then shows whatever the study holds."""

    rated = Signal()
    restored = Signal()

    def __init__(self, desk: Desk, selection: Selection, note: Callable[[], str]) -> None:
        super().__init__()
        self.desk, self.selection, self.note = desk, selection, note
        self._history: History | None = None

    def rate(self, value: str, *, section: bool = False) -> None:
        if section and not self.selection.section:
            raise IbdError("No section is chosen. Click on one, or press S.")
        targets = self.selection.targets(section=section)
        if value == EXCLUDED:
            self._corrections().exclude(targets, self.note())
        else:
            self._corrections().rate(targets, self.desk.finding, value, self.note())
        self._show_rated()

    def wrong_reason(self) -> None:
        """Confirm the model's call, and mark that Grad-CAM points at the wrong thing."""
        call, targets = self._models_call(), self.selection.targets()
        self._corrections().rate(targets, self.desk.finding, call, self.note(), wrong_reason=True)
        self._show_rated()

    def restore(self) -> None:
        if not len(self.selection.cards):
            raise IbdError("Click on the patch to restore first. Tick Excluded to see them.")
        self._corrections().restore(self.selection.targets())
        self.desk.sync()
        self.restored.emit()

    def clear(self) -> None:
        self._corrections().clear(self.selection.targets(), self.desk.finding)
        self.desk.sync()

    def undo(self) -> None:
        self._tell(self.history().undo() or "There is nothing of yours to undo.")

    def redo(self) -> None:
        self._tell(self.history().redo() or "There is nothing to redo.")

    def add_finding(self, name: str) -> None:
        name = self._corrections().add_finding(name)
        self.desk.sync()
        self.desk.choose(name)

    def merge_sections(self, *numbers: int) -> None:
        self._corrections().merge_sections(self._slide(), numbers)
        self.desk.sync()

    def draw_section(self, drawn: shapely.Geometry, instead: int | None = None) -> None:
        self._corrections().draw_section(self._slide(), drawn, instead)
        self.desk.sync()

    def reset_sections(self) -> None:
        self._corrections().reset_sections(self._slide())
        self.desk.sync()

    def history(self) -> History:
        own = self._corrections()
        known = self._history
        if not known or (known.journal, known.author) != (own.study.journal, own.rater):
            self._history = known = History(own.study.journal, own.rater)
        return known

    def _corrections(self) -> Corrections:
        if not self.desk.study:
            raise IbdError("No study is open. Drop slides on the window.")
        if not self.desk.rater:
            raise IbdError("Not saved: ratings carry your name. Type it at the top of this panel.")
        return Corrections(self.desk.study, self.desk.rater)

    def _slide(self) -> str:
        return self.desk.opened()[1].fingerprint

    def _show_rated(self) -> None:
        self.desk.sync()
        self.rated.emit()

    def _tell(self, text: str) -> None:
        self.desk.sync()
        self.desk.told.emit(text)

    def _models_call(self) -> str:
        result, finding, selection = self.desk.result, self.desk.finding, self.selection
        calls = set()
        if result and finding in result.findings and not result.withheld(finding):
            if not len(selection.cards):
                sections = [selection.section] if selection.section else []
                verdicts = result.verdicts(finding, "section", sections)
                calls = {verdict.call for verdict in verdicts} or {result.call(finding).call}
            elif len(selection.in_view) == len(selection.cards):
                calls = set(result.patch_calls(finding)[selection.in_view].tolist())
        if calls not in ({YES}, {NO}):
            raise IbdError(f"The model has no one call for {selection.describe()} to agree with.")
        return calls.pop()
