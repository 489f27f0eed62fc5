from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from napari_ibd.cli.console import print_json, tell
from napari_ibd.cli.options import Json

app = Typer(help="Import or export a model, or show its card.", rich_markup_mode=None)


@app.command("import")
def import_(
    path: Annotated[Path, Argument(help="A Keras file, or a WSInfer model's folder.")],
    out: Annotated[Path, Option(help="The model's folder.")],
    mpp: Annotated[float | None, Option(help="Keras: µm/px of the images that it takes.")] = None,
    input_range: Annotated[
        str | None, Option(metavar="0-1|0-255", help="Keras: the range of its pixels.")
    ] = None,
    finding: Annotated[
        list[str] | None, Option(help="An output's name; give one for each, in order.")
    ] = None,
    size: Annotated[int | None, Option(help="The side of a patch, if the file has none.")] = None,
    overlap: Annotated[float, Option(help="The share by which patches overlap.")] = 0,
) -> None:
    """Make a model from one of Keras or WSInfer."""
    from napari_ibd.models.importing import import_model, wsinfer_config
    from napari_ibd.models.keras.importer import TOLERANCE
    from napari_ibd.reports.card import show_model

    names = finding or ()
    model = import_model(
        path, out, mpp=mpp, input_range=input_range, findings=names, size=size, overlap=overlap
    )
    show_model(model)
    checked = (
        "" if wsinfer_config(path) else f"gives Keras's probabilities to within {TOLERANCE:g}, and "
    )
    tell(f"It {checked}is saved in {out}.")


@app.command()
def export(
    model: Path,
    out: Annotated[Path, Option(help="A folder, or a file that ends in .onnx.")],
    format: Annotated[
        str | None,
        Option(help="wsinfer, which QuPath runs too, or onnx. By default as --out ends."),
    ] = None,
    finding: Annotated[list[str] | None, Option(help="Only these. All by default.")] = None,
) -> None:
    """Write a model for WSInfer and QuPath, or as ONNX."""
    from napari_ibd.models.export.model import export_model
    from napari_ibd.models.export.portable import cautions
    from napari_ibd.models.model import load_model

    loaded = load_model(model)
    print(*export_model(loaded, out, format, finding or ()), sep="\n")
    tell(" ".join(cautions(loaded)))


@app.command()
def show(model: Path, as_json: Json = False) -> None:
    """Print what a model takes, what it was trained on and how well it did."""
    from napari_ibd.reports.card import model_card, show_model

    if as_json:
        print_json(model_card(model))
    else:
        show_model(model)
