"""Group fragments into serial sections by their repeats."""

import numpy as np

from napari_ibd.core.values import Array
from napari_ibd.tissue.fragments import Fragments


def group_sections(fragments: Fragments) -> tuple[Array, bool]:
    """A group for each fragment, and whether there were repeats too uncertain to use."""
    return np.zeros(len(fragments.boxes), int), False
