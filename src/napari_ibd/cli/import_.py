from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from napari_ibd.cli.console import complain
from napari_ibd.core.errors import IbdError

FILES = "QuPath GeoJSON, ASAP or ImageScope XML, ratings tables, WSInfer results, a pack's answers."
MAP = "CLASS=FINDING, CLASS=FINDING:no or CLASS=skip. A class is else the finding of its name."


def import_(
    files: Annotated[list[Path], Argument(help=FILES)],
    study: Annotated[Path, Option(help="The study to take them into.")],
    slide: Annotated[
        str | None, Option(help="Its name or path. By default, the one that a file is named after.")
    ] = None,
    rater: Annotated[str | None, Option(help="Who drew or rated it.")] = None,
    mapping: Annotated[list[str] | None, Option("--map", help=MAP)] = None,
    finding: Annotated[str | None, Option(help="The finding of all that has no class.")] = None,
    uncropped: Annotated[
        bool, Option("--uncropped", help="The QuPath project was made with --no-crop.")
    ] = False,
) -> None:
    """Take annotations, ratings and heatmaps into a study."""
    from napari_ibd.exchange.imports import import_file
    from napari_ibd.exchange.intake.classes import parse_mapping

    meanings, failed = parse_mapping(mapping or ()), False
    for file in files:
        try:
            print(
                import_file(
                    file,
                    study,
                    rater,
                    slide=slide,
                    mapping=meanings,
                    finding=finding,
                    uncropped=uncropped,
                )
            )
        except IbdError as error:
            complain(str(error))
            failed = True
    raise Exit(int(failed))
