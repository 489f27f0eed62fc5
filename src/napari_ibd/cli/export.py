from pathlib import Path
from typing import Annotated

from typer import Option

from napari_ibd.cli.console import progress_bars


def export(
    study: Path,
    out: Annotated[Path, Option(help="The folder to write into.")],
    format: Annotated[str, Option(help="csv, qupath, wsinfer, clam, ome-zarr or patches.")] = "csv",
    uncropped: Annotated[
        bool, Option("--uncropped", help="For a QuPath project that was made with --no-crop.")
    ] = False,
) -> None:
    """Write a study's results and ratings for other programs."""
    from napari_ibd.exchange import export as exchange

    with progress_bars() as progress:
        files = exchange.export(study, out, format, uncropped=uncropped, progress=progress)
    print(*files, sep="\n")
