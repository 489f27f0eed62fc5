import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from napari_ibd.cli.console import progress_bars, tell
from napari_ibd.core.errors import CohortError

if TYPE_CHECKING:
    from napari_ibd.study.cohort.keep import Proposal

OVERVIEWS = "overviews"
Pairs = list[str] | None


def cohort(
    source: Annotated[Path, Argument(help="A folder of slides, a table or a study.")],
    check: Annotated[
        bool, Option("--check", help="Say what was understood; write nothing.")
    ] = False,
    study: Annotated[Path | None, Option(help="The study that is to keep the cohort.")] = None,
    yes: Annotated[bool, Option("--yes", help="Accept the sections' numbers unasked.")] = False,
    finding: Annotated[
        list[str] | None, Option(help="A column to read; may be repeated. All yes/no by default.")
    ] = None,
    mapping: Annotated[
        Pairs, Option("--map", help="Such as crohns=diagnosis:CD=yes,control=no,UC=skip")
    ] = None,
    mpp: Annotated[float | None, Option(help="µm/px, where the table gives none.")] = None,
    out: Annotated[
        Path | None, Option(help="The table to draft. FOLDER/cohort.csv by default.")
    ] = None,
    pattern: Annotated[str | None, Option(help="Of file names: '{patient}_{site}_*'")] = None,
    labels: Annotated[Path | None, Option(help="A label sheet to join to the draft.")] = None,
    sheet: Annotated[str | None, Option(help="Which sheet of that workbook.")] = None,
    match: Annotated[Pairs, Option(help="OURS=THEIRS: a column to join by.")] = None,
    take: Annotated[Pairs, Option(help="OURS=THEIRS: a column to copy.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing table.")] = False,
) -> None:
    """Draft a cohort table from a folder, check one, or keep it in a study."""
    import napari_ibd as ibd
    from napari_ibd.study.study import is_study

    if any((out, pattern, labels, sheet, match, take)) or (
        source.is_dir() and not is_study(source)
    ):
        if check or study or finding or mapping:
            raise CohortError(f"{source}: draft the table first; then check or keep that table.")
        draft = ibd.draft_cohort(
            source,
            out,
            pattern=pattern,
            labels=labels,
            match=match or (),
            take=take or (),
            sheet=sheet,
            mpp=mpp,
            overwrite=overwrite,
        )
        print(f"{draft.path}: {len(draft.table)} rows", *draft.notes, sep="\n  ")
        tell(f'Complete it, then: napari-ibd cohort "{draft.path}" --check')
    elif study and not check:
        with progress_bars() as progress:
            proposal = ibd.propose_cohort(
                source, study, finding or (), mapping=mapping or (), mpp=mpp, progress=progress
            )
            ibd.write_overviews(proposal.to_confirm, study / OVERVIEWS, progress)
        _keep(proposal, study, yes)
    else:
        with progress_bars() as progress:
            found = ibd.read_cohort(
                source, finding or (), mapping=mapping or (), mpp=mpp, progress=progress
            )
        print(found.summary())


def _keep(proposal: Proposal, study: Path, yes: bool) -> None:
    if proposal.to_confirm:
        tell(f"Numbered overviews are in {study / OVERVIEWS}")
    proposal.check()
    print(proposal.cohort.summary(), flush=True)
    if proposal.to_confirm and not yes and not _confirmed():
        raise CohortError(
            f"{proposal.cohort.source}: not kept, as its section labels are not confirmed. "
            "Hold the table against the overviews, then run this again with --yes."
        )
    proposal.keep()
    tell(f"Kept in {study}")


def _confirmed() -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    try:
        return typer.confirm("Does each label lie on the section that you meant?", err=True)
    except typer.Abort:
        return False
