"""Where a synthetic slide's lesions truly lie."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_ibd.core.errors import SlideError
from napari_ibd.core.files import whole
from napari_ibd.core.values import AnyPath, Array


@dataclass(frozen=True, eq=False)
class Lesions:
    """Boolean masks at `mpp`, from the slide's origin."""

    mpp: float
    active: Array
    chronic: Array

    @property
    def abnormal(self) -> Array:
        return np.asarray(self.active | self.chronic)

    def save(self, slide: AnyPath) -> None:
        """Keep the masks beside this slide, for `read_lesions`."""
        with whole(_beside(slide)) as draft:
            np.savez_compressed(draft, mpp=self.mpp, active=self.active, chronic=self.chronic)


def read_lesions(slide: AnyPath) -> Lesions:
    """The masks kept beside this slide."""
    if not (path := _beside(slide)).is_file():
        raise SlideError(f"{slide}: {path.name} is not beside it. Write the cohort again.")
    with np.load(path) as stored:
        return Lesions(float(stored["mpp"]), stored["active"], stored["chronic"])


def _beside(slide: AnyPath) -> Path:
    return Path(slide).with_suffix(".lesions.npz")
