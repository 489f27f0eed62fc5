from pathlib import Path
from typing import Annotated

from typer import Argument


def view(path: Annotated[Path | None, Argument(metavar="SLIDE_OR_STUDY")] = None) -> None:
    """Open the window."""
    from napari_ibd.gui import launch

    launch.view(path)
