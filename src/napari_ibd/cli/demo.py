from pathlib import Path
from typing import Annotated

from typer import Option

from napari_ibd.cli.console import progress_bars, tell
from napari_ibd.cli.predict import print_outcome


def demo(
    out: Annotated[Path, Option(help="The study to make.")] = Path("demo-study"),
    window: Annotated[bool, Option(help="Open the result, where there is a display.")] = True,
) -> None:
    """Make synthetic biopsies, analyse them and open the result."""
    from napari_ibd.demo.run import PICTURE, run_demo
    from napari_ibd.gui import launch

    with progress_bars() as progress:
        outcomes = run_demo(out, progress)
    tell("These slides are synthetic, and so is all that the demo's model was trained on.")
    for outcome in outcomes:
        print_outcome(outcome)
    print(f"Picture: {out / PICTURE}")
    if window and launch.has_display():
        launch.view(out)
