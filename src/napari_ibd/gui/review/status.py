"""The chosen section's figures: the model's call and the reviewed result, side by side."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from napari_ibd.gui.controls import fill, label, row
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.review.selection import Selection
from napari_ibd.review.sheet import Reviewed, Sheet
from napari_ibd.review.worklist import model_call, reviewed_call


class Status(QWidget):
    def __init__(self, desk: Desk, selection: Selection) -> None:
        super().__init__()
        self.desk, self.selection = desk, selection
        self.title, self.model, self.reviewed = label(bold=True), label(wrap=True), label(wrap=True)
        self.target, self.loss = label(), label(wrap=True)
        for widget in (self.model, self.reviewed):
            widget.setMinimumHeight(2 * self.fontMetrics().height() + 4)
            widget.setAlignment(Qt.AlignmentFlag.AlignTop)
        fill(self, row(self.title, None, self.target), row(self.model, self.reviewed), self.loss)
        for signal in (desk.sheet_changed, desk.overlay_changed, selection.changed):
            signal.connect(self._update)
        self._update()

    def _update(self) -> None:
        sheet, texts = self.desk.sheet, ("Not analysed yet", "", "")
        if sheet and not self.desk.unfinished:
            texts = _describe(sheet, self.desk.finding, self.selection.section)
        for widget, text in zip((self.title, self.model, self.reviewed), texts, strict=True):
            widget.setText(text)
        number, loss = self.selection.section, ""
        if sheet and number and number <= len(sheet.result.tissue.sections):
            loss = sheet.result.tissue.loss(number)
        self.loss.setText(loss)
        self.loss.setVisible(bool(loss))


def _describe(sheet: Sheet, finding: str, number: int | None) -> tuple[str, str, str]:
    sections, result = sheet.sections(finding), sheet.result
    seen = " (trained on this patient)" * (finding in result.findings and result.was_seen(finding))
    if number and number <= len(sections):
        title, (model, reviewed) = f"Section {number}", _figures(sections[number - 1])
    else:
        title, model = "Whole slide", model_call(sections)
        reviewed = sheet.slide(finding) or reviewed_call(section.call for section in sections)
    return title, f"Model: {model or 'none'}{seen}", f"Reviewed: {reviewed or '–'}"


def _figures(section: Reviewed) -> tuple[str, str]:
    model, reviewed = "", section.call
    if verdict := section.model:
        model = f"{verdict.call}\nin {verdict.above} of {verdict.scored} patches"
        model += f", {verdict.unfamiliar} unfamiliar" * bool(verdict.unfamiliar)
    if section.rated:
        reviewed = f"{reviewed or '–'}\nin {section.positive} of {section.patches} patches"
    return model, reviewed
