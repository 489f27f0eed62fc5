"""Patches' places and embeddings in the files that CLAM and its many followers read."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from napari_ibd.core.files import whole
from napari_ibd.core.spreadsheet import write_csv
from napari_ibd.core.values import Array
from napari_ibd.exchange.writers.order import Order
from napari_ibd.inference.scores import Scores


def write(order: Order) -> Iterator[Path]:
    listed = defaultdict(list)
    for entry, result in order.results():
        for scores in result.scores:
            folder, stem = order.folder(scores), order.stems[entry]
            numbers, features = _embedded(scores)
            coords = scores.patches.table[["x", "y"]].to_numpy(np.int64)[numbers]
            yield _patches(folder / "patches" / f"{stem}.h5", coords, scores)
            if features is not None:
                yield from _features(folder, stem, coords, features)
            listed[folder].append(stem + entry.path.suffix)
    for folder, names in listed.items():
        write_csv(pd.DataFrame({"slide_id": names}), path := folder / "process_list_autogen.csv")
        yield path


def _embedded(scores: Scores) -> tuple[Array, Array | None]:
    """The patches that count, and the embeddings of all the model's networks side by side."""
    count = len(scores.model.networks) if scores.model else 0
    if not count or "embedding-0" not in scores.arrays:
        return scores.patches.kept, None
    features = np.hstack([scores.arrays[f"embedding-{n}"] for n in range(count)])
    rows = np.isin(scores.numbers, scores.patches.kept) & ~np.isnan(features).any(1)
    return scores.numbers[rows], features[rows]


def _patches(path: Path, coords: Array, scores: Scores) -> Path:
    grid = scores.patches.grid
    extent = np.array([grid.frame.width, grid.frame.height], np.int64)
    with whole(path) as draft, h5py.File(draft, "w") as file:
        dataset = file.create_dataset("coords", data=coords, maxshape=(None, 2), chunks=(1, 2))
        dataset.attrs.update(
            downsample=np.ones(2),
            downsampled_level_dim=extent,
            level_dim=extent,
            name=path.stem,
            patch_level=np.int64(0),
            patch_size=np.int64(grid.size),
            save_path=path.parent.name,
        )
    return path


def _features(folder: Path, stem: str, coords: Array, features: Array) -> Iterator[Path]:
    import torch

    with whole(path := folder / "h5_files" / f"{stem}.h5") as draft, h5py.File(draft, "w") as file:
        file.update(features=features, coords=coords)
    yield path
    with whole(path := folder / "pt_files" / f"{stem}.pt") as draft, draft.open("wb") as file:
        torch.save(torch.from_numpy(features), file)
    yield path
