"""What napari calls to open a slide, a folder of slides or a study."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from napari_ibd.slides.folders import is_slide
from napari_ibd.slides.screen import screen_levels
from napari_ibd.slides.slide import Slide, open_slide
from napari_ibd.study.database import FILE

type LayerData = tuple[Any, ...]

NO_LAYERS: list[LayerData] = [(None,)]
SOURCE = "napari_ibd_path"
"""In the metadata of a layer that the reader made."""


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[LayerData]] | None:
    return read if all(map(_is_ours, _paths(path))) else None


def read(path: str | list[str]) -> list[LayerData]:
    """A layer for each slide. In a window the dock opens too, and takes folders and errors."""
    import napari

    paths, viewer = _paths(path), napari.current_viewer()
    if viewer is None:
        return [_layer(open_slide(path)) for path in paths if not _is_many(path)] or NO_LAYERS
    from napari_ibd.gui.launch import dock_of

    dock = dock_of(viewer)
    if len(paths) > 1 or _is_many(paths[0]) or dock.rate.curtain.drawn:
        dock.take(paths)
        return NO_LAYERS
    with dock.desk.noticing():
        if not (slide := open_slide(paths[0])).slow_to_show:
            return [_layer(slide)]
        dock.take(paths)
    return NO_LAYERS


def sample() -> list[LayerData]:
    from napari_ibd.demo.run import BIOPSIES, draw

    return read(str(draw(next(iter(BIOPSIES)), user_cache_path("napari-ibd", False) / "sample")))


def slide_layer(slide: Slide) -> LayerData:
    options = {
        "name": slide.path.stem,
        "rgb": True,
        "multiscale": True,
        "contrast_limits": (0, 255),
        "interpolation2d": "linear",
        "cache": False,  # The slide has its own cache of tiles, which is bounded.
        "scale": (slide.mpp or 1,) * 2,
        "units": ("um" if slide.mpp else "pixel",) * 2,
        "metadata": {SOURCE: str(slide.path)},
    }
    return screen_levels(slide.pyramid), options, "image"


def _layer(slide: Slide) -> LayerData:
    """With Dask arrays, which other plugins and scripts can compute on."""
    return slide.levels, *slide_layer(slide)[1:]


def _paths(path: str | list[str]) -> list[Path]:
    return list(map(Path, path if isinstance(path, list) else [path]))


def _is_many(path: Path) -> bool:
    return path.is_dir() and not is_slide(path)


def _is_ours(path: Path) -> bool:
    """napari offers every folder, so this looks no deeper than what is in it."""
    inside = path.glob("[!.]*") if path.is_dir() else ()
    return (path / FILE).exists() or is_slide(path) or any(map(is_slide, inside))
