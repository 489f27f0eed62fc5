"""What several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Json = Annotated[bool, Option("--json", help="Print one JSON value and nothing else.")]
DeviceName = Annotated[
    str | None, Option("--device", help="cpu, cuda, cuda:N or mps. The best one by default.")
]
CohortPath = Annotated[Path, Argument(help="A CSV or Excel table, or a study.")]
Mapping = Annotated[
    list[str] | None,
    Option("--map", help="Make a finding of a column: crohns=diagnosis:CD=yes,control=no,UC=skip"),
]
Mpp = Annotated[float | None, Option(help="µm/px, where the cohort gives none.")]
Encoder = Annotated[str | None, Option(help="A timm model, by name or folder.")]
Settings = Annotated[list[str] | None, Option("--set", help="A recipe's setting, as name=value.")]
