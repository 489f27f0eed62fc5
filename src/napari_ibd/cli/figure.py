from pathlib import Path
from typing import Annotated

from typer import Option


def figure(
    study: Path,
    slide: Annotated[str, Option(help="Its name or path.")],
    out: Annotated[Path, Option(help="A .png, .pdf, .svg, .tif or .jpg file.")],
    view: Annotated[
        tuple[int, int, int, int] | None,
        Option(metavar="X Y WIDTH HEIGHT", help="In level-0 pixels. All tissue by default."),
    ] = None,
    finding: Annotated[str | None, Option(help="The model's first by default.")] = None,
    heat: Annotated[
        str | None, Option(help="grad-cam, against, probability, cellularity or none.")
    ] = None,
) -> None:
    """Draw a slide under its heatmap, with scale bar and legend."""
    from napari_ibd.reports.figure import export_figure

    print(export_figure(study, slide, out, view=view, finding=finding, heat=heat))
