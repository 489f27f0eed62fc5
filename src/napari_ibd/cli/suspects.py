from typing import Annotated

from typer import Option

from napari_ibd.cli.console import print_json, progress_bars, tell
from napari_ibd.cli.options import CohortPath, DeviceName, Encoder, Json, Mapping, Mpp

SHOWN = 20


def suspects(
    cohort: CohortPath,
    finding: Annotated[str, Option(help="Whose labels to check.")],
    top: Annotated[
        int | None, Option(min=1, help=f"How many to list: {SHOWN}, or all with --json.")
    ] = None,
    encoder: Encoder = None,
    mapping: Mapping = None,
    mpp: Mpp = None,
    device: DeviceName = None,
    as_json: Json = False,
) -> None:
    """List the labels that are most likely wrong, worst first."""
    import napari_ibd as ibd

    with progress_bars() as progress:
        read = ibd.read_cohort(cohort, [finding], mapping=mapping or (), mpp=mpp, progress=progress)
        tell(read.summary())
        table = ibd.suspects(read, finding, encoder=encoder, device=device, progress=progress)
    shown = top or (None if as_json else SHOWN)
    rows = table.drop(columns="fingerprint")[:shown].to_dict("records")
    if as_json:
        print_json(rows)
        return
    print("doubt  label  where")
    for row in rows:
        place = ", section {section}, x {x}, y {y}".format(**row) if row["size"] else ""
        print(f"{row['doubt']:.3f}  {'yes' if row['label'] else 'no':5}  {row['slide']}{place}")
    tell(f"{(table['doubt'] > 0.5).sum()} of {len(table)} labels have a doubt over 0.5.")
