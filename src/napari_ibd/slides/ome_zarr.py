"""OME-Zarr folders, in Zarr 2 or 3."""

import json
from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import zarr

from napari_ibd.core.values import Array
from napari_ibd.slides.channels import DYES, Alpha, Raster, paint
from napari_ibd.slides.level import Colour, DamagedTile
from napari_ibd.slides.source import LARGEST_TILE_BYTES, Source, fingerprint, unreadable

UM_PER_UNIT = {
    "nanometer": 1e-3,
    "micrometer": 1,
    "millimeter": 1e3,
    "centimeter": 1e4,
    "meter": 1e6,
}
CODECS = {
    *("blosc", "bytes", "bz2", "crc32c", "delta", "gzip", "lz4", "lzma"),
    *("sharding_indexed", "shuffle", "transpose", "zlib", "zstd"),
}
"""Only these are run. Zarr knows others, such as pickle, that would run a file's own code."""
LARGEST_METADATA_BYTES = 16 * 2**20


def open_zarr(path: Path) -> Source:
    if "bioformats2raw.layout" in (attributes := _attributes(path)):
        attributes = _attributes(path := path / "0")
    if "multiscales" not in attributes:
        raise ValueError("it is Zarr, but no OME-Zarr image")
    image = attributes["multiscales"][0]
    folders = [_inside(path, dataset["path"]) for dataset in image["datasets"]]
    arrays = list(map(_open_array, folders))
    axes = [{"name": a} if isinstance(a, str) else a for a in image.get("axes", "tczyx")]
    names = ["c" if axis.get("type") == "channel" else axis["name"].lower() for axis in axes]
    count = min(dict(zip(names, arrays[0].shape, strict=True)).get("c", 1), len(DYES))
    channels = attributes.get("omero", {}).get("channels", [])[:count]
    labels = [str(channel.get("label")).lower() for channel in channels]
    alpha: Alpha = "straight" if labels[3:] in (["a"], ["alpha"]) else None
    colours = [_colour(channel.get("color", "FFFFFF")) for channel in channels]
    rasters = [_raster(path, array, names) for array in arrays]
    levels = paint(rasters, count, colours[: count - bool(alpha)], alpha)
    spacing = _spacing(image, axes, [names.index(name) for name in "xy"])
    return Source("ome-zarr", levels, spacing, partial(_fingerprint, folders[-1]))


def _attributes(folder: Path) -> Any:
    if (folder / "zarr.json").exists():
        return _json(folder / "zarr.json").get("attributes", {}).get("ome", {})
    return _json(folder / ".zattrs") if (folder / ".zattrs").exists() else {}


def _json(path: Path) -> Any:
    if path.stat().st_size > LARGEST_METADATA_BYTES:
        raise ValueError(f"{path.name} is over {LARGEST_METADATA_BYTES >> 20} MiB")
    return json.loads(path.read_bytes())


def _inside(folder: Path, name: str) -> Path:
    path = folder / PurePosixPath(name)
    if ".." in path.relative_to(folder).parts:
        raise ValueError(f"the level {name!r} lies outside its folder")
    return path


def _open_array(folder: Path) -> Any:
    version = 3 if (folder / "zarr.json").exists() else 2
    stated = _json(folder / ("zarr.json" if version == 3 else ".zarray"))
    for name in _codecs([stated.get(key) for key in ("codecs", "compressor", "filters")]):
        if name.removeprefix("numcodecs.") not in CODECS:
            raise ValueError(f"its codec {name!r} is not one that is known to be safe")
    array = zarr.open_array(folder, mode="r", zarr_format=3 if version == 3 else 2)
    if np.prod(array.chunks, dtype=float) * array.dtype.itemsize > LARGEST_TILE_BYTES:
        raise ValueError(f"its chunks must be under {LARGEST_TILE_BYTES >> 20} MiB each")
    return array


def _codecs(stated: Any) -> Iterator[str]:
    """Every name, at any depth, as a shard has codecs of its own."""
    if isinstance(stated, dict):
        yield from (str(stated[key]) for key in ("id", "name") if key in stated)
        inner = stated.get("configuration", {})
        yield from _codecs([inner.get("codecs"), inner.get("index_codecs")])
    elif isinstance(stated, list):
        for each in stated:
            yield from _codecs(each)
    elif stated is not None:
        yield str(stated)


def _raster(path: Path, array: Any, names: list[str]) -> Raster:
    """Of a stack, the first time and the middle focal plane."""
    sizes, chunks = (dict(zip(names, n, strict=True)) for n in (array.shape, array.chunks))
    # Each read has a fixed cost, so small chunks are read several at a time.
    height, width = (chunks[name] * max(512 // chunks[name], 1) for name in "yx")
    kept = [name for name in names if name in ("y", "x", "c")]

    def read(row: int, column: int) -> Array:
        chosen = {
            "y": slice(row * height, (row + 1) * height),
            "x": slice(column * width, (column + 1) * width),
            "c": slice(len(DYES)),
            "z": sizes.get("z", 0) // 2,
        }
        try:
            path.stat()  # Zarr would show a folder that has gone as empty chunks.
            tile = array[tuple(chosen.get(name, 0) for name in names)]
        except (FileNotFoundError, PermissionError) as error:
            raise unreadable(path, error) from error
        except Exception as error:  # Each codec fails in a way of its own.
            raise DamagedTile from error
        tile = tile.transpose([kept.index(name) for name in "yxc" if name in kept])
        return np.ascontiguousarray(np.atleast_3d(tile))

    return Raster(sizes["x"], sizes["y"], (height, width), array.dtype, read)


def _colour(text: str) -> Colour:
    red, green, blue = bytes.fromhex(text.lstrip("#"))[:3]
    return red, green, blue


def _spacing(image: Any, axes: list[Any], places: list[int]) -> tuple[float, float] | None:
    steps = [
        s
        for part in (image, image["datasets"][0])
        for s in part.get("coordinateTransformations", ())
    ]
    scales = [step["scale"] for step in steps if "scale" in step]
    units = [UM_PER_UNIT.get(axes[place].get("unit"), 0) for place in places]
    if not scales or not all(units):
        return None
    x, y = np.prod(scales, axis=0)[places] * units
    return float(x), float(y)


def _fingerprint(coarsest: Path) -> str:
    """By the sizes of all chunks of one level, and the content of the largest and of a spread."""
    files = [path for path in coarsest.rglob("[!.]*") if path.name[-1].isdigit() and path.is_file()]
    chunks = sorted((f.stat().st_size, f.relative_to(coarsest).as_posix()) for f in files)
    contents = [
        fingerprint(coarsest / name) for _, name in chunks[-16:] + chunks[:: len(chunks) // 16 + 1]
    ]
    return sha256(str((chunks, contents)).encode()).hexdigest()[:32]
