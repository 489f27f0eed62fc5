from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from napari_ibd.cli.console import print_json, progress_bars, tell
from napari_ibd.cli.options import Json

app = Typer(help="Draw, list, rate or pack rounds of blind rating.", rich_markup_mode=None)


@app.command()
def new(
    study: Path,
    name: Annotated[str | None, Argument(help="round-1, round-2... by default.")] = None,
    form: Annotated[
        str | None, Option(help="findings, nancy, geboes, robarts, ghas, or a JSON file.")
    ] = None,
    finding: Annotated[
        list[str] | None, Option(help="Ask yes or no for this, in place of a form. Repeatable.")
    ] = None,
    scope: Annotated[str, Option(metavar="section|slide|patch", help="What to show.")] = "section",
    abnormal: Annotated[bool, Option("--abnormal", help="Only from abnormal slides.")] = False,
    count: Annotated[int | None, Option(min=1, help="Draw a sample of so many.")] = None,
    balance: Annotated[str, Option(help="Balance the sample by site, patient or a finding.")] = "",
    repeats: Annotated[int, Option(min=0, help="Show so many twice, under two codes.")] = 0,
    seed: Annotated[int, Option(min=0, help="The same seed draws the same sample.")] = 0,
) -> None:
    """Draw sections, slides or patches to be rated blind."""
    import napari_ibd as ibd

    with progress_bars() as progress:
        drawn = ibd.new_round(
            study,
            name,
            form=form,
            findings=finding or (),
            scope=scope,
            abnormal=abnormal,
            count=count,
            balance=balance,
            repeats=repeats,
            seed=seed,
            progress=progress,
        )
    print(f"{drawn.name}: {drawn.sampling}")
    tell("Next: round rate for a rater here, or round pack for one elsewhere.")


@app.command("list")
def list_(study: Path, as_json: Json = False) -> None:
    """Say how each round was drawn, and how far its raters are."""
    from napari_ibd.review.rounds.progress import list_rounds, progress_in_words

    rounds = list_rounds(study)
    if as_json:
        print_json(rounds)
        return
    for own in rounds:
        print(f"{own['name']} ({own['form']}): {own['sampling']} {progress_in_words(own)}")
    if not rounds:
        tell("This study has no round yet. Draw one with: round new")


@app.command()
def rate(
    study: Path,
    name: Annotated[str | None, Argument(help="The round, if the study has several.")] = None,
) -> None:
    """Open the window straight in a round, so that the rater never sees the study."""
    import napari_ibd as ibd

    ibd.rate_round(study, name)


@app.command()
def pack(
    study: Path,
    name: Annotated[str | None, Argument(help="The round, if the study has several.")] = None,
    out: Annotated[
        Path | None, Option(help="A new folder. Without it, only the size is said.")
    ] = None,
) -> None:
    """Write a round's tissue under codes, for a rater elsewhere."""
    from rich.filesize import decimal

    from napari_ibd.review.rounds.packing import check_free, pack_round, pack_size

    if out:
        check_free(out)
    with progress_bars() as progress:
        size = pack_size(study, name, progress)
        print(f"The pack will take about {decimal(size)}.", flush=True)
        packed = out and pack_round(study, out, name, progress)
    if not packed:
        tell("To write it, name a new folder with --out.")
        return
    print(f"Wrote {decimal(packed.size)} to {out}.")
    for note in packed.notes:
        tell(note)
