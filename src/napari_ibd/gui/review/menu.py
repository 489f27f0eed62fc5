"""The rarer edits, the history and the list of keys."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import partial

from qtpy.QtGui import QKeySequence
from qtpy.QtWidgets import QInputDialog, QMenu, QTreeWidget, QTreeWidgetItem, QWidget

from napari_ibd.gui.controls import show_aside
from napari_ibd.gui.review.actions import Actions
from napari_ibd.gui.review.pointer import Pointer

LATEST_EDITS = 5000
MOUSE = {
    "Click": "Choose a patch",
    "Shift+drag": "Brush over patches",
    "Ctrl+drag": "Draw around patches",
    "H, held": "Hide every overlay",
}

type Keys = Mapping[str, tuple[str, Callable[[], object]]]


class MoreMenu(QMenu):
    def __init__(self, parent: QWidget, actions: Actions, pointer: Pointer, keys: Keys) -> None:
        super().__init__(parent)
        self.edits, self.pointer, self.keys, self.desk = actions, pointer, keys, actions.desk
        self.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        self.clear()
        for key in ("W", "R", "Backspace", "Ctrl+Z", "Ctrl+Shift+Z"):
            what, action = self.keys[key]
            self._add(f"{what}\t{_native(key)}", action)
        self.addSeparator()
        if result := self.desk.result:
            self._add("Split off a section by drawing", self._draw)
            if chosen := self.edits.selection.section:
                self._add(f"Redraw section {chosen}", partial(self._draw, chosen))
                for other in set(range(1, len(result.tissue.outlines) + 1)) - {chosen}:
                    merge = partial(self.edits.merge_sections, chosen, other)
                    self._add(f"Merge section {chosen} with {other}", merge)
            self._add("Back to the sections as found", self.edits.reset_sections)
            self.addSeparator()
        self._add("Add a finding…", self._add_finding)
        self._add("History…", self._show_history)
        self._add("Keys…", self._show_keys)

    def _add(self, text: str, action: Callable[[], object]) -> None:
        self.addAction(text).triggered.connect(self.desk.slot(action))

    def _draw(self, instead: int | None = None) -> None:
        def drawn(outline: object) -> None:
            self.edits.draw_section(outline, instead)
            self.desk.told.emit("")

        self.pointer.ask_for_outline(drawn)
        self.desk.told.emit("Drag around the section's tissue. Esc leaves it as it is.")

    def _add_finding(self) -> None:
        name, given = QInputDialog.getText(self.parentWidget(), "Add a finding", "Its name")
        if given:
            self.edits.add_finding(name)

    def _show_history(self) -> None:
        journal = self.desk.opened()[0].journal
        rows = [
            (
                f"{datetime.fromisoformat(e.time).astimezone():%Y-%m-%d %H:%M:%S}",
                e.author,
                e.summary,
            )
            for e in reversed(journal.edits(after=journal.latest() - LATEST_EDITS))
        ]
        self._show_table("History", ("When", "Who", "What"), rows)

    def _show_keys(self) -> None:
        rows = [(_native(key), what) for key, (what, _) in self.keys.items()]
        self._show_table("Keys", ("Key", "Does"), [*MOUSE.items(), *rows])

    def _show_table(
        self, title: str, headers: tuple[str, ...], rows: Sequence[Sequence[str]]
    ) -> None:
        table = QTreeWidget()
        table.setRootIsDecorated(False)
        table.setUniformRowHeights(True)
        table.setHeaderLabels(headers)
        table.addTopLevelItems([QTreeWidgetItem(list(cells)) for cells in rows])
        table.resizeColumnToContents(0)
        show_aside(self.parentWidget(), title, table)


def _native(key: str) -> str:
    return QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText)
