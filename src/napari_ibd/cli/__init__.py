"""The command line. Each command imports what it needs when it runs, so `--help` is quick."""

import logging
import sys
from io import TextIOWrapper

import typer

from napari_ibd.cli import (
    agreement,
    audit,
    cohort,
    demo,
    evaluate,
    export,
    figure,
    import_,
    info,
    model,
    predict,
    report,
    round,
    suspects,
    teach,
    train,
    view,
)
from napari_ibd.cli.console import complain
from napari_ibd.core.errors import IbdError

app = typer.Typer(
    help="Review gut biopsy slides. For research, not for diagnosis.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command()(view.view)
app.command()(info.info)
app.command()(predict.predict)
app.command()(cohort.cohort)
app.command()(train.train)
app.command()(evaluate.evaluate)
app.command()(audit.audit)
app.command()(teach.teach)
app.command()(suspects.suspects)
app.command()(agreement.agreement)
app.command()(report.report)
app.command()(export.export)
app.command()(figure.figure)
app.command("import")(import_.import_)
app.add_typer(round.app, name="round")
app.add_typer(model.app, name="model")


def main(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit status. Bad input gives one line, not a traceback."""
    logging.getLogger("tifffile").disabled = True
    if isinstance(sys.stdout, TextIOWrapper):  # On Windows, a log file cannot spell every name.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        return app(arguments or ["--help"], prog_name="napari-ibd", standalone_mode=False) or 0
    except IbdError as error:
        complain(str(error))
        return 1
    except typer.TyperException as error:
        complain(f"{error.format_message()} See --help.")
        return 2
