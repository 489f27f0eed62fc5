from pathlib import Path
from typing import Annotated

from typer import Option


def export(
    study: Path,
    out: Annotated[Path, Option(help="The folder to write into.")],
    format: Annotated[str, Option(help="csv")] = "csv",
) -> None:
    """Write a study's patches, sections, calls and ratings as tables."""
    from napari_ibd.exchange import export as exchange

    for path in exchange.export(study, out, format):
        print(path)
