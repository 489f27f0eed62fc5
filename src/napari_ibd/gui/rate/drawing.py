"""How to draw a round, as a magicgui form."""

from typing import Any

from magicgui.widgets import CheckBox, ComboBox, Container, LineEdit, SpinBox
from qtpy.QtWidgets import QFileDialog

from napari_ibd.review.forms.form import BUILT_IN, load_form
from napari_ibd.review.rounds.draw import DETAILS, PLURALS

OWN_FINDINGS, OWN_FORM = "Yes or no for other findings", "From a file…"
UNBALANCED = "nothing"


class Drawing(Container[Any]):
    def __init__(self) -> None:
        forms = [(load_form(name).title, name) for name in BUILT_IN]
        self.form = ComboBox(
            label="Form",
            choices=[*forms, *((own, own) for own in (OWN_FINDINGS, OWN_FORM))],
            tooltip="What the raters are asked",
        )
        self.findings = LineEdit(label="Findings", tooltip="With commas between them")
        self.scope = ComboBox(
            label="Show",
            choices=[(plural, scope) for scope, plural in PLURALS.items()],
            tooltip="What a rater sees at a time",
        )
        self.abnormal = CheckBox(
            text="Only of abnormal slides", tooltip="By the cohort's labels, or else by the model"
        )
        self.form.native.setMinimumWidth(100)  # The longest title must not widen the dock.
        self.sample = SpinBox(
            label="Sample (0: all)", max=100_000, tooltip="So many at random. 0 is all"
        )
        self._balances = [UNBALANCED, *DETAILS]
        self.balance = ComboBox(
            label="Balance by",
            choices=lambda _: self._balances,
            tooltip="A sample takes as many of each group as it can",
        )
        self.repeats = SpinBox(
            label="Repeats", tooltip="Shown twice, unannounced, to measure a rater against themself"
        )
        self.seed = SpinBox(label="Seed", max=10**6, tooltip="The same seed draws the same sample")
        super().__init__()
        self.extend([self.form, self.findings, self.scope, self.abnormal, self.sample])
        self.extend([self.balance, self.repeats, self.seed])
        self.margins = (0, 0, 0, 0)
        self.form.changed.connect(self._follow)
        self.sample.changed.connect(self._follow)
        self._follow()

    def offer(self, findings: list[str]) -> None:
        self._balances = [UNBALANCED, *DETAILS, *findings]
        self.balance.reset_choices()

    def choices(self) -> dict[str, Any] | None:
        """For `new_round`; None if the user chooses no file after all."""
        asked = {"form": self.form.value}
        if self.form.value == OWN_FINDINGS:
            asked = {"findings": self.findings.value.split(",")}
        elif self.form.value == OWN_FORM:
            if not (path := QFileDialog.getOpenFileName(self.native, "A form", "", "*.json")[0]):
                return None
            asked = {"form": path}
        balanced = self.sample.value > 0 and self.balance.value != UNBALANCED
        same = {
            name: getattr(self, name).value for name in ("scope", "abnormal", "repeats", "seed")
        }
        sample = {"count": self.sample.value or None, "balance": self.balance.value * balanced}
        return asked | same | sample

    def _follow(self) -> None:
        self.findings.visible = self.form.value == OWN_FINDINGS
        self.balance.enabled = self.seed.enabled = self.sample.value > 0
