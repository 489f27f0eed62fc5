"""Undo and redo. Both append an edit, so the history shows them and they survive reopening."""

from dataclasses import dataclass, field

from napari_ibd.study.journal import Edit, Journal


@dataclass
class History:
    """One person's edits. Nobody undoes another's work."""

    journal: Journal
    author: str
    _done: list[Edit] = field(default_factory=list)
    _undone: list[Edit] = field(default_factory=list)
    _seen: int = 0

    def undo(self) -> str | None:
        """What was undone, or None if there was nothing."""
        return self._revert(self._done, "Undid")

    def redo(self) -> str | None:
        return self._revert(self._undone, "Redid")

    def _revert(self, stack: list[Edit], verb: str) -> str | None:
        self._catch_up()
        if not stack:
            return None
        edit = stack[-1]
        summary = f"{verb}: {edit.summary.removeprefix('Undid: ').removeprefix('Redid: ')}"
        self.journal.append(self.journal.inverse(edit.number), self.author, summary, edit.number)
        return summary

    def _catch_up(self) -> None:
        for edit in self.journal.edits(after=self._seen, author=self.author):
            self._seen = edit.number
            if self._done and edit.reverts == self._done[-1].number:
                self._done.pop()
                self._undone.append(edit)
                continue
            if self._undone and edit.reverts == self._undone[-1].number:
                self._undone.pop()
            else:
                self._undone.clear()
            self._done.append(edit)
