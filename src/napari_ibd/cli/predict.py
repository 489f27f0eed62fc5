from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from napari_ibd.cli.console import DeviceName, complain, progress_bars, tell

if TYPE_CHECKING:
    from napari_ibd.pipeline.batch import Outcome


def predict(
    slides: Annotated[list[Path], Argument(help="Slides, folders of them, or cohorts.")],
    out: Annotated[Path, Option(help="The study that keeps the results.")],
    model: Annotated[
        list[Path] | None, Option(help="A model's folder; may be repeated. With none, measures.")
    ] = None,
    mpp: Annotated[float | None, Option(help="µm/px, in place of each file's own.")] = None,
    device: DeviceName = None,
    precision: Annotated[str, Option(help="fp32 or fp16.")] = "fp32",
) -> None:
    """Find tissue and sections, score the patches and make calls."""
    import napari_ibd as ibd
    from napari_ibd.pipeline.analysis import Analysis
    from napari_ibd.pipeline.batch import analyse_each

    analysis = Analysis([ibd.load_model(folder) for folder in model or ()], device, precision)
    failed = count = 0
    with progress_bars() as progress:
        for outcome in analyse_each(slides, analysis, out, mpp, progress):
            print_outcome(outcome)
            failed += bool(outcome.error)
            count += 1
    if failed < count:
        where = f" on {analysis.engine.device.label}" if model else ""
        tell(f"Analysed {count - failed} of {count}{where}. To look: napari-ibd view {out}")
    if failed:
        raise Exit(1)


def print_outcome(outcome: Outcome) -> None:
    if outcome.error:
        complain(outcome.error)
        return
    print(f"{outcome.path.name}: {outcome.summary}", *outcome.notes, sep="\n  ", flush=True)
