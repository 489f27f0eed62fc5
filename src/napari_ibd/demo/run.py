"""The demo: a synthetic patient's biopsies under a model that knows only such slides."""

from pathlib import Path

from napari_ibd.core.values import AnyPath, Progress, Reporter, silent
from napari_ibd.demo.biopsy import Biopsy
from napari_ibd.pipeline.attempt import Outcome
from napari_ibd.pipeline.batch import predict_all
from napari_ibd.reports.overlay import Kind, Overlay
from napari_ibd.study.study import Study, open_study

MODEL = Path(__file__).with_name("model")
PICTURE = "demo.png"
BIOPSIES = {
    "colon-a.tiff": Biopsy(1, active=True),
    "colon-b.tiff": Biopsy(2),
    "colon-c.tiff": Biopsy(3, chronic=True),
}
"""The model was trained on other seeds."""


def run_demo(out: AnyPath = "demo-study", progress: Reporter = silent) -> list[Outcome]:
    """Make a study of synthetic slides, analyse them, and save a picture in it."""
    from napari_ibd.models.model import load_model

    study = open_study(out)
    paths = []
    for done, name in enumerate(BIOPSIES):
        progress(Progress("Drawing biopsies", done, len(BIOPSIES)))
        paths.append(draw(name, study.folder / "slides"))
        study.describe(study.add(paths[-1]), patient="synthetic", site="colon")
    progress(Progress("Drawing biopsies", len(BIOPSIES), len(BIOPSIES)))
    outcomes = predict_all(paths, [load_model(MODEL)], study=study, progress=progress)
    _save_picture(study, paths)
    return outcomes


def draw(name: str, folder: Path) -> Path:
    """One of the demo's slides, with its lesion masks beside it, unless it is there already."""
    if not (path := folder / name).exists():
        BIOPSIES[name].write(path).save(path)
    return path


def _save_picture(study: Study, paths: list[Path]) -> None:
    from napari_ibd.reports.picture import save_picture

    panels = [
        (study.add(path), result, Overlay(Kind.CAM_FOR, "abnormal"))
        for path in paths
        if (result := study.result(path))
    ]
    save_picture(study.folder / PICTURE, panels)
