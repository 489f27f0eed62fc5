"""What commands print. Answers go to standard output, and all else to standard error."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from typing import TYPE_CHECKING, Any

from napari_ibd.core.words import with_interval

if TYPE_CHECKING:
    from napari_ibd.core.values import Progress, Reporter


def tell(line: str) -> None:
    print(line, file=sys.stderr)


def complain(line: str) -> None:
    tell(f"Error: {line}")


def print_json(value: Any) -> None:
    """With null for what is undefined."""
    from pydantic_core import to_json

    print(json.dumps(json.loads(to_json(value, inf_nan_mode="null"))))


def metric_cell(figure: dict[str, float | None]) -> str:
    return with_interval(figure, "{low:.3f}-{high:.3f}")


@contextmanager
def progress_bars() -> Iterator[Reporter]:
    """A bar with the time left for each stage; in a log file, a line now and then."""
    from rich import progress as rich
    from rich.console import Console

    console = Console(stderr=True, soft_wrap=True)
    columns = (rich.BarColumn(), rich.MofNCompleteColumn(), rich.TimeRemainingColumn())
    bars = rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        *columns,
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        speed_estimate_period=inf,  # One slide can take longer than any period would allow.
    )
    tasks: dict[str, rich.TaskID] = {}
    logged = bars.get_time()

    def report(step: Progress) -> None:
        nonlocal logged
        if step.done == step.total:
            if step.stage in tasks:
                bars.remove_task(tasks.pop(step.stage))
        elif step.stage in tasks:
            bars.update(tasks[step.stage], completed=step.done, total=step.total)
        else:
            tasks[step.stage] = bars.add_task(step.stage, completed=step.done, total=step.total)
        if tasks and not console.is_terminal and bars.get_time() - logged > 30:
            logged = bars.get_time()
            console.print(bars.make_tasks_table(bars.tasks))

    if console.is_terminal:
        with bars:
            yield report
    else:
        yield report
