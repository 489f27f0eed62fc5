"""An image that is computed window by window."""

from abc import ABC, abstractmethod
from math import prod
from typing import Any

import numpy as np

from napari_ibd.core.values import Array


class LazyImage(ABC):
    """Enough of an array for NumPy, Dask and napari."""

    shape: tuple[int, ...]
    chunks: tuple[int, ...]
    dtype: np.dtype[Any]

    @abstractmethod
    def window(self, left: int, top: int, width: int, height: int) -> Array: ...

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __getitem__(self, key: Any) -> Any:
        key = key if isinstance(key, tuple) else (key,)
        if not all(isinstance(index, int | np.integer | slice) for index in key):
            return np.asarray(self)[key]
        rows, columns, *rest = (*key, slice(None))[: max(len(key), 2)]
        top, height, rows = _span(rows, self.shape[0])
        left, width, columns = _span(columns, self.shape[1])
        return self.window(left, top, width, height)[rows, columns, *rest]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


def _span(index: int | slice, length: int) -> tuple[int, int, int | slice]:
    """Where the window that holds `index` starts, its length, and the index within it."""
    picked = range(length)[index]
    if isinstance(picked, int):
        return picked, 1, 0
    if not picked:
        return 0, 0, slice(None)
    first, last = sorted((picked[0], picked[-1]))
    return first, last - first + 1, slice(None, None, picked.step)
