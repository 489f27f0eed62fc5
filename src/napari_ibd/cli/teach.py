from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from napari_ibd.cli.console import progress_bars, tell
from napari_ibd.cli.options import DeviceName


def teach(
    study: Annotated[Path, Argument(help="A study with rated patches.")],
    finding: Annotated[str, Option(help="What to learn.")],
    out: Annotated[Path, Option(help="The new model's folder.")],
    model: Annotated[Path | None, Option(help="A model to correct. With none, a new one.")] = None,
    device: DeviceName = None,
) -> None:
    """Make a model from the patches rated so far, or correct one."""
    import napari_ibd as ibd
    from napari_ibd.models.model import check_destination
    from napari_ibd.training.teaching.teacher import Teacher

    check_destination(out)
    opened = ibd.open_study(study, create=False)
    teacher = Teacher(opened, finding, ibd.load_model(model) if model else None, device)
    with progress_bars() as progress:
        teacher.model(progress).save(out)
    yes, no = teacher.counts
    print(f"{teacher.finding}: learned from {yes} yes and {no} no. {teacher.quality()}")
    tell(f"Saved {out}.")
