from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from napari_ibd.cli.console import Json, print_json, tell

app = Typer(help="Import a model, or show its card.", rich_markup_mode=None)


@app.command("import")
def import_(
    path: Annotated[Path, Argument(help="A Keras image classifier, .h5 or .keras.")],
    out: Annotated[Path, Option(help="The model's folder.")],
    mpp: Annotated[float | None, Option(help="µm/px of the images that it takes.")] = None,
    input_range: Annotated[
        str | None, Option(metavar="0-1|0-255", help="The range of pixels that it takes.")
    ] = None,
    finding: Annotated[
        list[str] | None, Option(help="An output's name; give one for each, in order.")
    ] = None,
    size: Annotated[int | None, Option(help="The side of a patch, if the file has none.")] = None,
    overlap: Annotated[float, Option(help="The share by which patches overlap.")] = 0,
) -> None:
    """Make a model from a Keras file, and check it against Keras."""
    from napari_ibd.models.keras.importer import TOLERANCE, import_model
    from napari_ibd.reports.card import show_model

    names = finding or ()
    model = import_model(
        path, out, mpp=mpp, input_range=input_range, findings=names, size=size, overlap=overlap
    )
    show_model(model)
    tell(f"It gives Keras's probabilities to within {TOLERANCE:g}, and is saved in {out}.")


@app.command()
def show(model: Path, as_json: Json = False) -> None:
    """Print what a model takes, what it was trained on and how well it did."""
    from napari_ibd.reports.card import model_card, show_model

    if as_json:
        print_json(model_card(model))
    else:
        show_model(model)
