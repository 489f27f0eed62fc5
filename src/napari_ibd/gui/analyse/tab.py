"""One button for the whole job, with each step's settings folded away below it."""

from collections import Counter
from collections.abc import Callable

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QDoubleSpinBox, QScrollArea

from napari_ibd.core.errors import IbdError
from napari_ibd.gui.analyse import running, steps
from napari_ibd.gui.analyse.brush import Brush
from napari_ibd.gui.analyse.case import CaseTable
from napari_ibd.gui.analyse.models import ModelChooser
from napari_ibd.gui.canvas.camera import Camera
from napari_ibd.gui.canvas.layers import Layers
from napari_ibd.gui.controls import Fold, button, column, label, row
from napari_ibd.gui.desk import Desk
from napari_ibd.inference.result import Result
from napari_ibd.models.config import Rule
from napari_ibd.pipeline.analysis import Analysis
from napari_ibd.tissue.grid import GLASS

JOB = "Analysing"
ASK_FOR_MPP = "To analyse it, set its µm/px below: about 0.5 for a 20x scan, and 0.25 for 40x."
WELCOME = "Drop slides, a folder of them or a study on this window."


class AnalyseTab(QScrollArea):
    device_chosen = Signal(str)

    def __init__(self, desk: Desk, layers: Layers, camera: Camera) -> None:
        super().__init__()
        self.desk, self.layers, self.camera = desk, layers, camera
        self.case, self.models = CaseTable(desk), ModelChooser(desk)
        self.case.setMinimumHeight(120)
        self.analyse = button("Analyse", "Run all four steps on every slide", desk.slot(self._all))
        self.analyse.setObjectName("main")
        self.summary = label(WELCOME, wrap=True)
        self.mpp = QDoubleSpinBox(decimals=4, singleStep=0.05, suffix=" µm/px")
        self.mpp.setSpecialValueText("unknown")
        self.mpp.setToolTip("The size of this slide's finest pixels, from the scanner's records")
        self.set_mpp = button("Set", "The study remembers it", desk.slot(self._set_mpp))
        self.scale = row(label("This slide's pixel size"), self.mpp, self.set_mpp)
        self.tiling, self.artifacts = steps.TilingStep(), steps.ArtifactStep()
        self.inference, self.aggregation = steps.InferenceStep(), steps.AggregationStep()
        self.brush = Brush(desk, layers, camera)
        self._brush_waits = False
        self.folds = {
            "Tiling": Fold("Tiling", column(self.scale, self.tiling.native)),
            "Artifact filter": Fold("Artifact filter", column(self.artifacts.native, self.brush)),
            "Inference": Fold("Inference", self.inference.native),
            "Aggregation": Fold("Aggregation", self.aggregation.native),
        }
        folds = column(*self.folds.values(), spacing=0)
        self.setWidget(column(self.case, self.models, self.analyse, self.summary, folds))
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._connect()

    def _connect(self) -> None:
        desk = self.desk
        for signal, action in [
            (self.tiling.run.changed, lambda: self._preview(_count_patches, "grid", "excluded")),
            (self.artifacts.run.changed, lambda: self._preview(_count_artifacts, "artifacts")),
            (self.brush.used, self._follow_brush),
            (self.inference.run.changed, self.score_this_slide),
            (self.aggregation.run.changed, lambda: self._set_rule(self.aggregation.rule())),
            (self.aggregation.reset.changed, lambda: self._set_rule(None)),
        ]:
            signal.connect(desk.slot(action))
        desk.slide_changed.connect(self._show_slide)
        desk.result_changed.connect(self._show_result)
        desk.overlay_changed.connect(self._show_result)
        desk.jobs.changed.connect(lambda: self.analyse.setEnabled(not desk.jobs.busy(JOB)))
        desk.jobs.changed.connect(
            desk.slot(lambda: self._follow_brush() if self._brush_waits else None)
        )

    def plan(self) -> running.Plan:
        analysis = Analysis(
            device=self.inference.device.value,
            precision=self.inference.precision.value,
            cam=self.inference.cam.value,
            settings=self.artifacts.settings(),
            tiling=self.tiling.tiling(),
        )
        return running.Plan(self.models.folders, self.tiling.changes(), analysis)

    def score_this_slide(self) -> None:
        self._start([self.desk.opened()[1].fingerprint])

    def _follow_brush(self) -> None:
        """Strokes show on a stored result, and the patches that they gave back need scores."""
        self._brush_waits = self.desk.jobs.busy(JOB)
        if self._brush_waits:
            return
        (study, slide), result = self.desk.opened(), self.desk.result
        if not result or not study.results.listing(slide.fingerprint) or _lacks_scores(result):
            self.score_this_slide()

    def _all(self) -> None:
        study, slide = self.desk.opened()
        self._start([slide.fingerprint, *(entry.fingerprint for entry in study.slides())])

    def _start(self, slides: list[str]) -> None:
        desk, (study, _), plan, focus = (
            self.desk,
            self.desk.opened(),
            self.plan(),
            self.camera.centre,
        )
        known = {entry.fingerprint: entry for entry in study.slides()}
        entries = [known[key] for key in dict.fromkeys(slides)]
        if not self.brush.paint:
            self.layers.wanted -= {"grid", "excluded", "artifacts"}
        desk.jobs.start(
            JOB,
            lambda job: running.analyse(
                job, desk, study, plan, entries, focus, self.device_chosen.emit
            ),
            finally_=lambda: desk.reload_result() if desk.unfinished else None,
        )

    def _preview(self, count: Callable[[Result], str], *roles: str) -> None:
        plan, (study, slide) = self.plan(), self.desk.opened()

        def show(result: Result) -> None:
            self.layers.wanted |= set(roles)
            self.desk.deliver(slide.fingerprint, result)
            self.summary.setText(count(result))

        self.desk.jobs.start("Finding tissue", lambda _: running.preview(plan, study, slide), show)

    def _set_rule(self, rule: Rule | None) -> None:
        desk, (study, slide) = self.desk, self.desk.opened()
        if not (result := study.result(slide, tables_only=True)) or not result.findings:
            raise IbdError("There are no scores to make calls from. Choose a model and analyse.")
        if rule:
            result.with_rule(desk.finding, rule)
        study.set_rule(desk.finding, rule, desk.rater)
        desk.sync()

    def _set_mpp(self) -> None:
        study, slide = self.desk.opened()
        study.add(slide.path, self.mpp.value())
        self.desk.sync()

    def _show_slide(self) -> None:
        if slide := self.desk.slide:
            self.mpp.setValue(slide.mpp or 0)
            if slide.mpp is None:
                self.folds["Tiling"].open()

    def _show_result(self) -> None:
        desk, result = self.desk, self.desk.result
        if not desk.slide:
            lines = [WELCOME]
        elif desk.slide.mpp is None:
            lines = [desk.slide.warning or "This slide states no pixel size.", ASK_FOR_MPP]
        elif not result or desk.unfinished:
            lines = ["Scoring…" if result else "This slide is not analysed yet."]
        else:
            lines = list(
                dict.fromkeys([result.describe("\n"), *result.tissue.losses, *result.notes])
            )
            if desk.finding in result.findings:
                self.aggregation.show_rule(result.rule(desk.finding))
        self.summary.setText("\n".join(lines))


def _lacks_scores(result: Result) -> bool:
    return any(s.model and not {*s.patches.kept} <= {*s.numbers} for s in result.scores)


def _count_patches(result: Result) -> str:
    reasons = Counter(result.patches["excluded"])
    left_out = [f"{count} for {why}" for why, count in reasons.items() if why not in ("", GLASS)]
    return f"{reasons['']} patches are kept. Excluded: {', '.join(left_out) or 'only glass'}."


def _count_artifacts(result: Result) -> str:
    tissue = result.tissue
    found = tissue.name_artifacts(tissue.areas_mm2(tissue.labels)) or "none"
    return "\n".join([f"Artifacts on the slide: {found}.", *tissue.losses])
