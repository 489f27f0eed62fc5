"""The slide as scanned, normalised, or with one stain alone."""

from qtpy.QtCore import QObject

from napari_ibd.gui.canvas.layers import Layers
from napari_ibd.gui.controls import combo
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.jobs import Job
from napari_ibd.tissue.normalisation import METHODS
from napari_ibd.tissue.slide_stain import STAINS, Recoloured, recolouring

JOB = "Measuring the stain"
AS_SCANNED = "As scanned"


class StainChoice(QObject):
    """The choice holds from slide to slide. The colours lie over the slide, as a lazy layer."""

    def __init__(self, desk: Desk, layers: Layers) -> None:
        super().__init__()
        self.desk, self.layers = desk, layers
        self.box = combo(
            "Show haematoxylin or eosin alone, or the slide normalised by one of three methods. "
            "This changes what you see, and nothing that a model sees.",
            self._show,
            AS_SCANNED,
            *map(str.capitalize, (*STAINS, *METHODS)),
        )
        self.box.setMinimumContentsLength(8)
        desk.slide_changed.connect(self._show)

    def _show(self, *_: object) -> None:
        slide, choice = self.desk.slide, self.box.currentText()
        self.desk.jobs.cancel(JOB)
        if slide is None or choice == AS_SCANNED:
            self.layers.put_stain(choice, [])
            return

        def measure(job: Job) -> list[Recoloured]:
            recolour = recolouring(slide, choice.lower())
            return [Recoloured(level, recolour) for level in slide.pyramid]

        self.desk.jobs.start(JOB, measure, lambda levels: self.layers.put_stain(choice, levels))
