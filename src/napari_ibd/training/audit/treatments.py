"""What is done to the patches or the fit, so that the hospital may stop showing."""

from collections.abc import Sequence
from dataclasses import dataclass

from napari_ibd.core.errors import IbdError
from napari_ibd.training.recipes import Remedy


@dataclass(frozen=True)
class Treatment:
    title: str
    remedies: tuple[Remedy, ...] = ()
    normalises: bool = False

    def options(self, stain: str) -> str:
        """What makes `train` do the same."""
        options = [f"--stain {stain}"] * self.normalises
        return " ".join(options + [f"--remedy {remedy}" for remedy in self.remedies])


NONE = "none"
TREATMENTS = {
    NONE: Treatment("None"),
    "jitter": Treatment("Colour jitter", ("jitter",)),
    "normalise": Treatment("Stain normalisation", normalises=True),
    "jitter-crop": Treatment("Jitter and a random crop", ("jitter", "crop")),
    "augment": Treatment("Stain augmentation", ("augment",)),
    "balance": Treatment("Balanced weights", ("balance",)),
    "erase": Treatment("Erasing the hospital", ("erase",)),
}
"""The first four are the paper's."""


def chosen(names: Sequence[str]) -> list[str]:
    """With none named, all. The untreated comes first in any case."""
    if unknown := [name for name in names if name not in TREATMENTS]:
        raise IbdError(
            f"There is no treatment {unknown[0]!r}. Choose from {', '.join(TREATMENTS)}."
        )
    return [name for name in TREATMENTS if name == NONE or name in names or not names]
