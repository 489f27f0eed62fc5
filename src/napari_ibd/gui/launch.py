"""Opening napari with the dock, and nothing else, beside the slide."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_ibd.core.errors import IbdError
from napari_ibd.core.values import AnyPath

if TYPE_CHECKING:
    from napari_ibd.gui.dock import Dock

PLUGIN, WIDGET = "napari-ibd", "Analyse biopsies"


def has_display() -> bool:
    if os.environ.get("QT_QPA_PLATFORM") == "offscreen":
        return False
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def view(path: AnyPath | None = None) -> None:
    """Open the window on a slide, a folder of slides, a study or a pack, until it is closed."""
    if path is not None:
        _check(Path(path))
    with _window() as dock:
        if path is not None:
            dock.take([Path(path)])


def rate_round(study: AnyPath, name: str | None = None) -> None:
    """Open the window straight in a study's blind round, until it is closed."""
    from napari_ibd.review.rounds.hosted import host

    hosted = host(study, name)
    with _window() as dock:
        dock.rate.enter(hosted)


@contextmanager
def _window() -> Iterator[Dock]:
    if not has_display():
        raise IbdError("There is no display for a window. Run this on a desktop, or use predict.")
    try:
        import qtpy  # noqa: F401
    except ImportError as error:
        raise IbdError("The window needs Qt. Run: pip install PySide6-Essentials") from error
    import napari

    yield furnish(napari.Viewer(title=PLUGIN))
    napari.run()


def furnish(viewer: Any) -> Dock:
    """Give the slide all the room that the dock leaves. The Window menu brings the rest back."""
    from qtpy.QtWidgets import QDockWidget, QStatusBar

    dock = dock_of(viewer)
    dock.layers.adds_ahead = True
    for other in dock.window().findChildren(QDockWidget):
        other.setVisible(other.isAncestorOf(dock))
    for bar in dock.window().findChildren(QStatusBar):
        bar.hide()  # The legend has the value under the pointer.
    return dock


def dock_of(viewer: Any) -> Dock:
    """The viewer's dock, which is opened if need be."""
    dock: Dock = viewer.window.add_plugin_dock_widget(PLUGIN, WIDGET)[1]
    return dock


def _check(path: Path) -> None:
    from napari_ibd.pipeline.batch import expand
    from napari_ibd.review.rounds.pack import Pack, is_pack
    from napari_ibd.slides.slide import open_slide
    from napari_ibd.study.study import is_study, open_study

    if is_study(path):
        open_study(path)
    elif is_pack(path):
        Pack(path)
    elif path.is_dir():
        expand([path])
    else:
        open_slide(path)
