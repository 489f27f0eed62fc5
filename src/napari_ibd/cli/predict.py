import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from napari_ibd.cli.console import complain, progress_bars, tell
from napari_ibd.cli.options import DeviceName

if TYPE_CHECKING:
    from napari_ibd.pipeline.attempt import Outcome


def predict(
    slides: Annotated[list[Path], Argument(help="Slides, folders of them, or cohorts.")],
    out: Annotated[Path, Option(help="The study that keeps the results.")],
    model: Annotated[
        list[Path] | None, Option(help="A model's folder; may be repeated. With none, measures.")
    ] = None,
    mpp: Annotated[float | None, Option(help="µm/px, in place of each file's own.")] = None,
    device: DeviceName = None,
    precision: Annotated[str, Option(help="fp32; fp16 on a GPU; int8 on a CPU.")] = "fp32",
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler."),
    ] = None,
) -> None:
    """Find tissue and sections, score the patches and make calls. Skips what is done."""
    import napari_ibd as ibd
    from napari_ibd.pipeline.analysis import Analysis
    from napari_ibd.pipeline.batch import analyse_each

    logging.getLogger("distributed.client").disabled = True
    analysis = Analysis([ibd.load_model(folder) for folder in model or ()], device, precision)
    outcomes = []
    with progress_bars() as progress:
        for outcome in analyse_each(slides, analysis, out, mpp, progress, scheduler):
            print_outcome(outcome)
            outcomes.append(outcome)
    where = scheduler or (analysis.engine.device.label if model else "")
    _sum_up(outcomes, where and f" on {where}", out)


def print_outcome(outcome: Outcome) -> None:
    if outcome.error:
        complain(outcome.error)
        return
    print(f"{outcome.path.name}: {outcome.summary}", *outcome.notes, sep="\n  ", flush=True)


def _sum_up(outcomes: list[Outcome], where: str, study: Path) -> None:
    failures = [outcome.error for outcome in outcomes if outcome.error]
    if sound := len(outcomes) - len(failures):
        skipped = sum(outcome.skipped for outcome in outcomes)
        work = f"Analysed {sound - skipped} of {len(outcomes)}{where}"
        work += f", and skipped {skipped} already done" * bool(skipped)
        tell(f"{work}. To look: napari-ibd view {study}")
    if failures and len(outcomes) > 1:
        tell("\n  ".join([f"{len(failures)} failed. The same command tries again:", *failures]))
    if failures:
        raise Exit(1)
