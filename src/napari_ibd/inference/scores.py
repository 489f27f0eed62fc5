"""What one model made of one slide's patches."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from napari_ibd.core.values import Array
from napari_ibd.models.config import Finding, ModelConfig, NetworkConfig
from napari_ibd.models.network import Outputs
from napari_ibd.tissue.grid import Patches

DAMAGED = "damaged"
"""Why a patch is excluded when one of its tiles cannot be read."""
DISTANCE, TINT = "distance", "tint"
"""The guard's arrays: the distance from the model's summary, whose limit is 1, and `tints`."""


@dataclass(eq=False)
class Scores:
    """The engine fills it batch by batch, and it can be read meanwhile."""

    model: ModelConfig | None
    """None for a grid that is only measured."""
    patches: Patches
    numbers: Array
    """The patch that each row of the arrays belongs to."""
    arrays: dict[str, Array] = field(default_factory=dict)
    """`<field of Outputs>-<network's number>`, with NaN in rows that are not scored."""
    made: dict[str, Any] = field(default_factory=dict)
    """The release, weights and settings behind them."""

    @classmethod
    def pending(cls, model: ModelConfig | None, patches: Patches, **made: Any) -> Scores:
        return cls(model, patches, patches.kept, made=made)

    @property
    def findings(self) -> list[Finding]:
        return self.model.findings if self.model else []

    @property
    def unscored(self) -> Array:
        """The rows that the engine has yet to fill."""
        logits = self.arrays.get("logits-0")
        return np.arange(len(self.numbers))[... if logits is None else np.isnan(logits[:, 0])]

    @property
    def unfamiliar(self) -> Array:
        """For every cell of the grid, whether it is unlike what the model was trained on."""
        return self._on_grid(self.arrays.get(DISTANCE)) > 1

    def make_room(self, numbers: Array) -> None:
        """Add rows for those of these patches that have none, as restored ones do not."""
        if len(new := np.setdiff1d(numbers, self.numbers)):
            self.numbers = np.append(self.numbers, new)
            for name, old in self.arrays.items():
                blank = np.full((len(new), *old.shape[1:]), np.nan, np.float32)
                self.arrays[name] = np.concatenate([old, blank])

    def put(self, rows: Array, network: int, outputs: Outputs) -> None:
        # Logits come last, as they tell a reader in another thread that a row is done.
        for kind, values in reversed(vars(outputs).items()):
            if values is not None:
                self.fill(rows, {f"{kind}-{network}": values})

    def fill(self, rows: Array, arrays: dict[str, Array]) -> None:
        for name, values in arrays.items():
            if name not in self.arrays:
                shape = (len(self.numbers), *values.shape[1:])
                self.arrays[name] = np.full(shape, np.nan, np.float32)
            self.arrays[name][rows] = values

    def mark_damaged(self, rows: Array) -> None:
        if len(rows):
            self.patches.table.loc[self.numbers[rows], "excluded"] = DAMAGED

    def locate(self, name: str) -> tuple[int, NetworkConfig, int]:
        """A finding's network, by number and itself, and its place among that one's outputs."""
        return next(
            (number, network, column)
            for number, network in enumerate(self.model.networks if self.model else ())
            for column, finding in enumerate(network.findings)
            if finding.name == name
        )

    def of(self, kind: str, name: str) -> Array | None:
        """One finding's `logits`, `cam` or `attention`, with a row for each of `numbers`."""
        number, _, column = self.locate(name)
        values = self.arrays.get(f"{kind}-{number}")
        return None if values is None else values[:, column]

    def by_patch(self, kind: str, name: str) -> Array:
        """One finding's `logits` or `attention` for every cell of the grid."""
        return self._on_grid(self.of(kind, name))

    def _on_grid(self, values: Array | None) -> Array:
        spread = np.full(len(self.patches.table), np.nan)
        if values is not None:
            spread[self.numbers] = values
            spread[self.patches.table["excluded"].to_numpy() != ""] = np.nan
        return spread
