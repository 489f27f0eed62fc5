"""The four steps of an analysis as magicgui forms. They only hold settings."""

from typing import Any

from magicgui.widgets import CheckBox, ComboBox, Container, FloatSpinBox, PushButton, SpinBox

from napari_ibd.models.config import Rule
from napari_ibd.tissue.grid import Tiling, TissueRule
from napari_ibd.tissue.tissue import TissueSettings

TISSUE_RULES = {
    "At least 20% tissue": TissueRule(measure="tissue", limit=0.2),
    "At most 50% white": TissueRule(measure="white", limit=0.5),
}
RULES = {
    "Majority of patches": "majority",
    "Mean": "mean",
    "Mean of the top k": "top-k",
    "Attention": "attention",
}


class _Step(Container[Any]):
    def __init__(self, action: str, tooltip: str, *widgets: Any) -> None:
        self.run = PushButton(text=action, tooltip=tooltip)
        super().__init__()
        self.extend([*widgets, self.run])
        self.margins = (0, 0, 0, 0)


class TilingStep(_Step):
    def __init__(self) -> None:
        self.own = CheckBox(
            text="As the model was trained",
            value=True,
            tooltip="Untick to change overlap and tissue rule. A model keeps its size and scale.",
        )
        self.size = SpinBox(
            label="Size, px", value=512, min=32, max=4096, tooltip="A patch's side, with no model"
        )
        self.mpp = FloatSpinBox(
            label="Scale, µm/px", value=0.5, min=0.1, max=32, step=0.25, tooltip="With no model"
        )
        self.overlap = SpinBox(
            label="Overlap, %", max=75, step=25, tooltip="More gives a finer map, and takes longer"
        )
        self.rule = ComboBox(
            label="Keep", choices=list(TISSUE_RULES), tooltip="Which patches have enough tissue"
        )
        fields = self.own, self.size, self.mpp, self.overlap, self.rule
        super().__init__("Show the patches", "Lay the grid on this slide", *fields)

    def tiling(self) -> Tiling:
        return Tiling(size=self.size.value, mpp=self.mpp.value, **self._free())

    def changes(self) -> dict[str, Any]:
        """What to change in a model's own tiling."""
        return {} if self.own.value else self._free()

    def _free(self) -> dict[str, Any]:
        return {"overlap": self.overlap.value / 100, "tissue_rule": TISSUE_RULES[self.rule.value]}


class ArtifactStep(_Step):
    def __init__(self) -> None:
        self.filter = CheckBox(
            text="Keep artifacts from scoring",
            value=True,
            tooltip="Pen, bubbles, coverslip edge, dust, folds and blur",
        )
        self.least = FloatSpinBox(
            label="Least fragment, mm²",
            value=TissueSettings().min_fragment_mm2,
            max=10,
            step=0.01,
            tooltip="Smaller pieces of tissue are dropped",
        )
        super().__init__("Show the artifacts", "Find them on this slide", self.filter, self.least)

    def settings(self) -> TissueSettings:
        return TissueSettings(min_fragment_mm2=self.least.value, filter_artifacts=self.filter.value)


class InferenceStep(_Step):
    def __init__(self) -> None:
        self.device = ComboBox(
            label="Device",
            choices=["auto", "cuda", "mps", "cpu"],
            tooltip="auto takes a GPU where there is one",
        )
        self.precision = ComboBox(
            label="Precision",
            choices=["fp32", "fp16", "int8"],
            tooltip="fp16 suits a GPU and int8 a CPU. Both change probabilities a little.",
        )
        self.cam = CheckBox(text="Grad-CAM", value=True, tooltip="Keep where each model looks")
        fields = self.device, self.precision, self.cam
        super().__init__("Score this slide", "Run the models on this slide only", *fields)


class AggregationStep(_Step):
    def __init__(self) -> None:
        self.kind = ComboBox(
            label="Rule",
            choices=list(RULES.items()),
            tooltip="The majority is the published rule. The top k suit focal disease.",
        )
        self.threshold = FloatSpinBox(
            label="Threshold", value=0.5, max=1, step=0.01, tooltip="A yes needs more than this"
        )
        self.k = SpinBox(label="k", value=3, min=1, tooltip="How many of the highest patches count")
        self.reset = PushButton(text="Back to the model's rule", tooltip="Forget these settings")
        fields = self.kind, self.threshold, self.k, self.reset
        super().__init__("Make the calls", "For the finding shown. No network runs.", *fields)

    def rule(self) -> Rule:
        return Rule(kind=self.kind.value, threshold=self.threshold.value, k=self.k.value)

    def show_rule(self, rule: Rule) -> None:
        self.kind.value, self.threshold.value, self.k.value = rule.kind, rule.threshold, rule.k
