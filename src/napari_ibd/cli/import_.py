from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def import_(
    file: Annotated[Path, Argument(help="The answers that a rater sent back from a pack.")],
    study: Annotated[Path, Option(help="The study that the pack was made from.")],
    rater: Annotated[str | None, Option(help="In place of the name in the file.")] = None,
) -> None:
    """Merge a rater's answers into a study."""
    import napari_ibd as ibd

    print(ibd.import_file(file, study, rater))
