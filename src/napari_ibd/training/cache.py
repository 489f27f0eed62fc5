"""Patches and embeddings on disk, as Zarr arrays that any later run can use."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from itertools import batched
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import zarr
from cachetools import LRUCache, cached
from platformdirs import user_cache_path

from napari_ibd.core.errors import IbdError, in_brief
from napari_ibd.core.files import whole
from napari_ibd.core.values import Array
from napari_ibd.study.store import METHOD

VARIABLE = "NAPARI_IBD_CACHE"
MEMORY_BYTES = 3 * 2**29
"""What a Stack keeps in memory. It holds all the patches of the first paper."""
BLOCK = 64
"""Rows to a file."""


def cache_path(kind: str, *inputs: object) -> Path:
    """A place in the cache whose name changes with anything that goes into it."""
    folder = Path(os.environ.get(VARIABLE) or user_cache_path("napari-ibd"))
    return folder / kind / sha256(json.dumps([METHOD, *inputs]).encode()).hexdigest()[:32]


def store(path: Path, count: int, blocks: Iterable[Array], **facts: Any) -> None:
    """Write `count` rows, which come `BLOCK` at a time, and then the facts."""
    with whole(path) as draft:
        for number, block in enumerate(blocks):
            if not number:
                array = _create(draft, count, block)
            array[number * BLOCK : (number + 1) * BLOCK] = block
        array.attrs.update(facts)


def _create(path: Path, count: int, first: Array) -> zarr.Array[Any]:
    row = first.shape[1:]
    # Training draws patches one by one, but embeddings by the section.
    layout: dict[str, Any] = {"chunks": (BLOCK, *row)}
    if len(row) > 1:
        layout = {"chunks": (1, *row), "shards": (BLOCK, *row)}
    config: Any = {"write_empty_chunks": True}
    return zarr.create_array(path, shape=(count, *row), dtype=first.dtype, config=config, **layout)


def read(path: Path, rows: slice) -> Array:
    with _reading(path) as array:
        return np.asarray(array[rows])


def facts_of(path: Path) -> dict[str, Any]:
    with _reading(path) as array:
        return dict(array.attrs)


@contextmanager
def _reading(path: Path) -> Iterator[zarr.Array[Any]]:
    try:
        yield _opened(path, path.stat().st_mtime_ns)
    except (OSError, ValueError, RuntimeError, KeyError) as error:
        raise IbdError(
            f"{path}: this part of the cache is damaged ({in_brief(error)}). Delete it."
        ) from error


@cache
def _opened(path: Path, version: int) -> zarr.Array[Any]:
    # Left alone, Zarr reads a lost file as zeros.
    return zarr.open_array(path, mode="r").with_config({"read_missing_chunks": False})


class Stack:
    """Stored arrays as one, read by row. It may be far larger than memory."""

    def __init__(self, paths: Sequence[Path], counts: Sequence[int], together: int = 1) -> None:
        """`together` rows are read at a time."""
        self.paths, self.counts, self.together = paths, counts, together
        self._starts = np.cumsum([0, *counts])
        memory = LRUCache[Any, Array](MEMORY_BYTES, getsizeof=lambda block: block.nbytes)
        self._block = cached(memory, lock=Lock())(self._read)

    def __getitem__(self, rows: Iterable[int]) -> Array:
        rows = np.asarray(rows)
        parts = self._starts.searchsorted(rows, "right") - 1
        blocks, within = np.divmod(rows - self._starts[parts], self.together)
        places = zip(parts.tolist(), blocks.tolist(), within.tolist(), strict=True)
        return np.stack([self._block(part, block)[row] for part, block, row in places])

    def _read(self, part: int, block: int) -> Array:
        return read(self.paths[part], slice(block * self.together, (block + 1) * self.together))


def picked(stack: Stack, rows: Sequence[int]) -> Stack:
    """These rows, stored as an array of their own."""
    path = cache_path("patches", [each.name for each in stack.paths], rows)
    if not path.exists():
        store(path, len(rows), (stack[block] for block in batched(rows, BLOCK, strict=False)))
    return Stack([path], [len(rows)])
