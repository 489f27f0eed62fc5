"""Types that every package shares."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

type AnyPath = str | PathLike[str]
type Array = NDArray[Any]
type Pixels = NDArray[np.uint8]
"""RGB, rows first: (height, width, 3), or a batch of those."""

NOT_FOR_DIAGNOSIS = "For research, not for diagnosis"


class Value(BaseModel):
    """A frozen, checked record that can be stored as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


@dataclass(frozen=True)
class Progress:
    """How far one stage of long work has come."""

    stage: str
    done: int
    total: int


type Reporter = Callable[[Progress], None]
"""Called often during long work. It stops the work by raising."""


def silent(progress: Progress) -> None:
    """The reporter for callers who do not watch."""
