from pathlib import Path
from typing import Annotated

from typer import Option

from napari_ibd.cli.console import print_json, progress_bars, tell
from napari_ibd.cli.options import CohortPath, DeviceName, Encoder, Json, Mapping, Mpp, Settings

TREATMENTS = "jitter, normalise, jitter-crop, augment, balance or erase. All by default."


def audit(
    cohort: CohortPath,
    finding: Annotated[str, Option(help="What the models predict.")],
    out: Annotated[Path, Option(help="The folder for the page.")],
    treatment: Annotated[list[str] | None, Option(help=TREATMENTS)] = None,
    stain: Annotated[
        str, Option(help="To normalise by: reinhard, macenko or vahadane.")
    ] = "macenko",
    fine_tune: Annotated[
        bool, Option("--fine-tune", help="Train whole ResNet18s, as the paper does. Wants a GPU.")
    ] = False,
    seed: Annotated[int, Option(help="Deals the patients.")] = 0,
    encoder: Encoder = None,
    setting: Settings = None,
    mapping: Mapping = None,
    mpp: Mpp = None,
    device: DeviceName = None,
    as_json: Json = False,
) -> None:
    """See whether a model would learn the hospital in place of the finding, and what helps."""
    import napari_ibd as ibd
    from napari_ibd.reports.audit import PAGE, audit_text
    from napari_ibd.training.recipes import parse_settings

    settings = {"encoder": encoder} | parse_settings(setting or [])
    with progress_bars() as progress:
        read = ibd.read_cohort(cohort, [finding], mapping=mapping or (), mpp=mpp, progress=progress)
        tell(read.summary())
        found = ibd.audit(
            read,
            finding,
            out,
            treatments=treatment or (),
            stain=stain,
            fine_tune=fine_tune,
            seed=seed,
            settings=settings,
            device=device,
            progress=progress,
        )
    if as_json:
        tell("\n".join([*found.verdict, *found.notes]))
        print_json(found.figures.to_dict("records"))
    else:
        print(audit_text(found))
    tell(f"Page: {out / PAGE}")
