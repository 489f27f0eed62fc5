from pathlib import Path
from typing import Annotated

from typer import Option

from napari_ibd.cli.console import progress_bars, tell


def report(
    study: Path,
    out: Annotated[Path, Option(help="The page to write, such as report.html.")],
    patient: Annotated[str | None, Option(help="Only this patient's slides.")] = None,
    codes: Annotated[
        bool, Option("--codes", help="Codes for patients, slides and raters, and no notes.")
    ] = False,
    detailed: Annotated[
        int, Option(min=0, help="How many slides get sections and pictures, the worst first.")
    ] = 50,
) -> None:
    """Write one self-contained page for a study or a patient, fit to print."""
    import napari_ibd as ibd
    from napari_ibd.reports.case.names import KEY

    with progress_bars() as progress:
        ibd.report(study, out, patient=patient, codes=codes, detailed=detailed, progress=progress)
    print(out)
    if codes:
        tell(f"The key to the codes is {study / KEY}. Do not send it with the page.")
