"""Numbers in reading order: by rows from the top, and from the left within a row."""

import numpy as np

from napari_ibd.core.values import Array


def number_in_reading_order(boxes: Array, groups: Array) -> tuple[Array, Array]:
    """Each fragment's number and its section's, both from 1, given its box and its group.

    Fragments are numbered through one section after another.
    """
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    bounds = np.array([[*boxes[own, :2].min(0), *boxes[own, 2:].max(0)] for own in members])
    numbers, sections = np.zeros((2, len(boxes)), int)
    for section, group in enumerate(_reading_order(bounds.reshape(-1, 4)), start=1):
        own = members[group][_reading_order(boxes[members[group]])]
        numbers[own] = numbers.max() + 1 + np.arange(len(own))
        sections[own] = section
    return numbers, sections


def _reading_order(boxes: Array) -> Array:
    """A row is the highest box left, with all whose middles lie above its lower edge."""
    x, y = (boxes[:, :2] + boxes[:, 2:]).T / 2
    row_ends, end = np.zeros(len(boxes)), -1
    for index in np.argsort(y):
        if y[index] > end:
            end = boxes[index, 3]
        row_ends[index] = end
    return np.lexsort((x, row_ends))
