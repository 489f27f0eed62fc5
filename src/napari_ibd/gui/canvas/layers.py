"""The napari layers that show the desk's slide and result."""

from functools import partial
from typing import Any

import numpy as np
import shapely
from napari.utils import Colormap
from qtpy.QtCore import QObject, QTimer, Signal

from napari_ibd.core.geometry import placement
from napari_ibd.gui.canvas import marks
from napari_ibd.gui.canvas.detail import accept_nearly_fine_levels
from napari_ibd.gui.desk import Desk
from napari_ibd.gui.reader import slide_layer
from napari_ibd.inference.result import Result
from napari_ibd.reports import hatching
from napari_ibd.reports.overlay import CALL_COLOURS, OPACITY, Heat, Kind, caption
from napari_ibd.tissue.grid import GLASS
from napari_ibd.tissue.tissue import CLASSES, TISSUE

ORDER = (
    *("slide", "stain", "heat", "hatching", "artifacts"),
    *("grid", "excluded", "sections", "ratings", "names"),
)
ARTIFACT_COLOURS = dict(
    zip(
        CLASSES[TISSUE + 1 :],
        ("#ff8c00", "#00d9ff", "#e00000", "#7a4a12", "#009a2e", "#1f4bff"),
        strict=True,
    )
)
GRID_COLOUR, EXCLUDED_COLOUR = "#0b6fb8", "#5b6470"
GLASS_COLOUR = "#f0f0f0"
FADING = (-2, 0.5), (1, 0.3)
"""From 2.5x to 14x, as log2 of napari's zoom, heat keeps this share of its opacity."""
UM = ("um", "um")
AHEAD_MS = 100
UNSEEN = {"face_color": "transparent", "border_color": "transparent", "size": 1}
NAMES = {"name": "Calls", "units": UM}


class Layers(QObject):
    """Layers are kept and given new data: that is quick, and clearing them can crash napari."""

    changed = Signal()

    def __init__(self, viewer: Any, desk: Desk) -> None:
        super().__init__()
        self.viewer, self.desk = viewer, desk
        self.heat: list[Heat] = []
        self.limits = 0.0, 1.0
        self.opacity = OPACITY
        self.wanted = {"slide", "stain", "heat", "hatching", "sections", "ratings", "names"}
        self.adds_ahead = False
        """Only where no layer list shows the empty ones."""
        self._hidden = False
        self._contents: dict[str, object] = {}
        self._layers: dict[str, Any] = {}
        self._filled: set[str] = set()
        desk.slide_changed.connect(self._show_slide)
        desk.levels_made.connect(self._show_pixels)
        desk.result_changed.connect(self._show_result)
        desk.overlay_changed.connect(self._show_result)
        viewer.scene.camera.events.zoom.connect(self._fade_heat)

    def __getitem__(self, role: str) -> Any:
        return self._layers[role]

    def owns(self, layer: Any) -> bool:
        return any(layer is own for own in self._layers.values())

    def adopt(self, layer: Any) -> None:
        """Take over a slide's layer that the reader made."""
        self._remove("slide")
        self._layers["slide"] = layer
        accept_nearly_fine_levels(layer)
        self.viewer.layers.move(self.viewer.layers.index(layer), 0)

    def want(self, roles: set[str], wanted: bool) -> None:
        self.wanted = self.wanted | roles if wanted else self.wanted - roles
        self._show_result()

    def hide_overlays(self, hidden: bool) -> None:
        self._hidden = hidden
        self._update_visibility()

    def set_opacity(self, opacity: float) -> None:
        self.opacity = opacity
        self._fade_heat()

    def _fade_heat(self) -> None:
        """Close up, the cells matter more than the heat."""
        fading = np.interp(np.log2(self.viewer.scene.camera.zoom), *FADING)
        if self._has("heat") and self["heat"].opacity != (
            opacity := round(self.opacity * fading, 2)
        ):
            self["heat"].opacity = opacity

    def put_marks(
        self, role: str, name: str, strokes: list[marks.Strokes], colours: tuple[str, ...]
    ) -> None:
        self._put_marks(role, name, strokes, colours)
        self._update_visibility()

    def _put_marks(
        self, role: str, name: str, strokes: list[marks.Strokes], colours: tuple[str, ...]
    ) -> None:
        slide = self.desk.slide
        if not (slide and slide.mpp and any(len(stroke.lines) for stroke in strokes)):
            self._filled.discard(role)
        elif self._is_new(role, (slide.frame, colours, [stroke.key() for stroke in strokes])):
            levels = marks.pyramid(slide.frame, strokes)
            self._put_image(role, levels, slide.mpp, name=name, **_palette(colours))

    def _is_new(self, role: str, content: object) -> bool:
        """Whether the layer, which is to show `content`, does not hold it already."""
        before, self._contents[role] = self._contents.get(role), content
        self._filled.add(role)
        return content != before or not self._has(role)

    def put_stain(self, name: str, levels: list[Any]) -> None:
        """The slide in other colours; with no levels, as it was scanned."""
        self._filled.discard("stain")
        if levels and self.desk.slide:
            options = slide_layer(self.desk.slide)[1] | {"name": name, "metadata": {}}
            self._put("stain", self.viewer.add_image, levels, options)
        self._update_visibility()

    def _show_slide(self) -> None:
        self._filled.clear()
        self._update_visibility()
        self._show_pixels()

    def _show_pixels(self) -> None:
        if (slide := self.desk.slide) and not slide.slow_to_show:
            levels, options, _ = slide_layer(slide)
            if not slide.mpp:  # Layers in µm cannot share a viewer with one in pixels.
                for role in ORDER[1:]:
                    self._remove(role)
            self._put("slide", self.viewer.add_image, levels, options)
            self.viewer.canvas.background_color_override = GLASS_COLOUR
            scale_bar = self.viewer.canvas.overlays.scale_bar
            scale_bar.update(
                {"visible": True, "position": "bottom_left", "color": "#202630", "colored": True}
            )
            self._update_visibility()
            if self.adds_ahead:
                QTimer.singleShot(AHEAD_MS, self, self._add_ahead)

    def _add_ahead(self) -> None:
        """napari takes a tenth of a second to add a layer, so add a result's now, one at a time."""
        slide = self.desk.slide
        missing = [role for role in ("heat", "sections", "names") if not self._has(role)]
        if not (self.desk.study and slide and slide.mpp and missing):
            return
        if (role := missing[0]) == "names":
            self._put(role, partial(self.viewer.add_points, **UNSEEN), np.empty((0, 2)), NAMES)
        else:
            blank = np.zeros((2, 2), np.float32 if role == "heat" else np.uint8)
            self._put_image(role, [blank, blank[:1, :1]], slide.mpp, name=role.capitalize())
        self._filled.discard(role)
        self._contents.pop(role, None)
        self._update_visibility()
        QTimer.singleShot(AHEAD_MS, self, self._add_ahead)

    def _show_result(self) -> None:
        self._filled &= {"slide", "stain", "ratings"}
        self.heat = []
        if (result := self.desk.result) and self.desk.slide:
            self._show_heat(result)
            self._show_hatching(result)
            self._show_sections(result)
            self._show_patches(result)
        self._update_visibility()
        self.changed.emit()

    def _show_heat(self, result: Result) -> None:
        overlay = self.desk.overlay
        self.heat, self.limits = overlay.levels(result), overlay.limits(result)
        places, colours = zip(*overlay.ramp, strict=True)
        self._put_image(
            "heat",
            self.heat,
            self.heat[0].mpp,
            name=overlay.title,
            colormap=Colormap(list(colours), controls=list(places), name=f"heat {colours[-1]}"),
            contrast_limits=self.limits,
            interpolation2d="nearest" if overlay.kind is Kind.PROBABILITY else "linear",
        )
        self._fade_heat()

    def _show_hatching(self, result: Result) -> None:
        if scores := self.desk.overlay.unfamiliar(result):
            frame = result.tissue.frame
            levels = [hatching.Hatching(scores, m.down, m.shape) for m in marks.pyramid(frame, [])]
            options = {"name": "Unfamiliar", "opacity": hatching.OPACITY}
            self._put_image(
                "hatching", levels, frame.mpp, **options, **_palette((hatching.COLOUR,))
            )

    def _show_patches(self, result: Result) -> None:
        tissue, finding = result.tissue, self.desk.finding
        if "artifacts" in self.wanted:
            colours = ("#00000000",) * TISSUE + tuple(ARTIFACT_COLOURS.values())
            options = {"name": "Artifacts", "opacity": 0.6} | _palette(colours)
            self._put_image("artifacts", [tissue.labels], tissue.mpp, **options)
        if not self.wanted & {"grid", "excluded"}:
            return
        patches = result.grid_of(finding)
        boxes, reason = patches.boxes(own=True), patches.table["excluded"].to_numpy()
        kept = marks.Strokes(marks.rings(boxes[reason == ""]), 1)
        excluded = marks.Strokes(marks.crossed(boxes[(reason != "") & (reason != GLASS)]), 1)
        self._put_marks("grid", "Patches", [kept], (GRID_COLOUR,))
        self._put_marks("excluded", "Excluded patches", [excluded], (EXCLUDED_COLOUR,))

    def _show_sections(self, result: Result) -> None:
        if not (captions := caption(result, "" if self.desk.unfinished else self.desk.finding)):
            return
        texts, colours = zip(*captions, strict=True)
        flagged = zip(texts, result.tissue.sections["mostly_lost"], strict=True)
        texts = tuple(text + " · mostly lost to artifacts" * lost for text, lost in flagged)
        palette, outlines = tuple(CALL_COLOURS.values()), result.tissue.outlines
        strokes = [
            marks.Strokes(marks.rings(outline), palette.index(colour) + 1)
            for outline, colour in zip(outlines, colours, strict=True)
        ]
        self._put_marks("sections", "Sections", strokes, palette)
        corners = shapely.bounds(outlines)[:, 1::-1] * result.tissue.frame.mpp
        text = {"string": list(texts), "color": list(colours), "size": 9, "anchor": "upper_left"}
        if self._is_new("names", (corners.tolist(), text)):
            self._put("names", partial(self.viewer.add_points, **UNSEEN), corners, NAMES)
            self["names"].visible = True  # A hidden Points layer loses track of its points.
            self["names"].text, self["names"].editable = text, False

    def _put_image(self, role: str, levels: list[Any], mpp: float, **options: Any) -> None:
        assert self.desk.slide is not None
        scale, shift = placement(mpp, self.desk.slide.frame.mpp)
        place = {"scale": (scale, scale), "translate": (shift, shift), "units": UM}
        fixed = {"multiscale": True, "cache": False, "rgb": False}
        self._put(role, self.viewer.add_image, levels, fixed | place | options)

    def _put(self, role: str, add: Any, data: Any, options: dict[str, Any]) -> None:
        self._filled.add(role)
        if self._has(role):
            layer = self[role]
            names = options.keys() - {"rgb", "multiscale", "cache"}
            if names := {n for n in names if not np.array_equal(getattr(layer, n), options[n])}:
                layer.visible = False  # So that it is read once, and not after each change.
            layer.data = data
            for name in names:
                setattr(layer, name, options[name])
        else:
            camera, layers = self.viewer.scene.camera, self.viewer.layers
            view = camera.center, camera.zoom
            self._layers[role] = layer = add(data, **options)
            accept_nearly_fine_levels(layer)
            camera.center, camera.zoom = view
            above = [self[r] for r in ORDER[ORDER.index(role) + 1 :] if self._has(r)]
            if above:
                layers.move(layers.index(layer), layers.index(above[0]))
            layers.selection.clear()  # An active layer would take keys for modes of its own.

    def _has(self, role: str) -> bool:
        return role in self._layers and self[role] in self.viewer.layers

    def _remove(self, role: str) -> None:
        if self._has(role):
            self.viewer.layers.remove(self._layers.pop(role))

    def _update_visibility(self) -> None:
        for role, layer in self._layers.items():
            hidden = self._hidden and role not in ("slide", "stain")
            shown = role in self._filled & self.wanted and not hidden
            if layer.visible != shown:
                layer.visible = shown


def _palette(colours: tuple[str, ...]) -> dict[str, Any]:
    """Options that show 0 as clear and each further number in its colour."""
    steps = Colormap(["#00000000", *colours], interpolation="zero", name=f"marks {colours}")
    return {"colormap": steps, "contrast_limits": (0, len(colours))}
