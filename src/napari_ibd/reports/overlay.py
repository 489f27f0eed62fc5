"""How a result looks over its slide, in the window and in pictures alike."""

from dataclasses import dataclass
from enum import StrEnum
from math import ceil, log2

import cv2
import numpy as np

from napari_ibd.core.lazy import LazyImage
from napari_ibd.core.values import Array, Pixels
from napari_ibd.inference.aggregation import NO, NOT_ASSESSED, UNFAMILIAR, YES
from napari_ibd.inference.heatmap import Heatmap
from napari_ibd.inference.result import Result
from napari_ibd.inference.scores import Scores
from napari_ibd.reports.hatching import hatched
from napari_ibd.tissue.tissue import TISSUE, Tissue

type Ramp = tuple[tuple[float, str], ...]
"""Places from 0 to 1, each with a colour as #rrggbbaa."""

# Yellow is far from pink and purple in lightness as well as hue, so it stands out for
# colour-blind readers too. Low values are clear, so normal tissue looks as it is.
WARM: Ramp = ((0, "#8cf00000"), (0.35, "#8cf00000"), (0.5, "#8cf000a0"), (1, "#fff000ff"))
COOL: Ramp = ((0, "#00c8ff00"), (0.35, "#00c8ff00"), (0.5, "#00c8ffa0"), (1, "#50ffffff"))
EOSIN = "#d9a3cb"
"""A ramp is clear at its cold end, so legends show it on the colour of tissue."""
CALL_COLOURS = {YES: "#d94801", NO: "#0b6fb8", NOT_ASSESSED: "#4d5560", UNFAMILIAR: "#111111"}
MARK_COLOURS = {YES: "#d94801", NO: "#0b6fb8", "unsure": "#a67c00", "excluded": "#4d5560"}
OPACITY = 0.65
SMOOTHING_UM = 40
TOP_LEVEL = 1024


class Kind(StrEnum):
    PROBABILITY = "Probability"
    CAM_FOR = "Grad-CAM for"
    CAM_AGAINST = "Grad-CAM against"
    CELLULARITY = "Cellularity"


@dataclass(frozen=True)
class Overlay:
    kind: Kind = Kind.CELLULARITY
    finding: str = ""

    @property
    def title(self) -> str:
        if self.kind is Kind.CELLULARITY:
            return "Cellularity"
        return f"{self.kind}{' of' * (self.kind is Kind.PROBABILITY)} {self.finding}"

    @property
    def ramp(self) -> Ramp:
        return COOL if self.kind is Kind.CAM_AGAINST else WARM

    @property
    def gradient(self) -> str:
        """The ramp on the colour of tissue, as a CSS background."""
        stops = ", ".join(f"{colour} {place:.0%}" for place, colour in self.ramp)
        return f"linear-gradient(to right, {stops}), {EOSIN}"

    def limits(self, result: Result) -> tuple[float, float]:
        """The values at the ramp's ends. Only cellularity's follow the slide, as stains differ."""
        return _Cellularity(result.tissue).limits() if self.kind is Kind.CELLULARITY else (0, 1)

    def ends(self, limits: tuple[float, float]) -> tuple[str, str]:
        if self.kind is Kind.CELLULARITY:
            return f"{limits[0]:.0%}", f"{limits[1]:.0%} nuclei"
        return ("0", "1") if self.kind is Kind.PROBABILITY else ("none", "strong")

    def caution(self, result: Result) -> str:
        if self.kind is Kind.CELLULARITY:
            return "A measurement, not a call. Normal lymphoid tissue scores high too."
        if reason := result.withheld(self.finding):
            return f"Not a finding, as {reason}."
        return "Hatched: unlike what the model was trained on." * bool(self.unfamiliar(result))

    def unfamiliar(self, result: Result) -> Scores | None:
        """The scores whose unfamiliar patches are to be hatched, if there are any."""
        if self.kind is Kind.CELLULARITY or result.withheld(self.finding):
            return None
        scores = result.scores_of(self.finding)
        return scores if scores.unfamiliar.any() else None

    def levels(self, result: Result) -> list[Heat]:
        """A pyramid whose levels halve exactly, the finest near the tissue mask's own scale."""
        tissue = result.tissue
        source = finest = self._source(result)
        if isinstance(source, Heatmap):
            least = source.pixels if source.cells is None else 1
            doublings = max(round(log2(source.grid.stride_um / least / tissue.mpp)), 0)
            finest = source.at(least * 2**doublings)
        else:
            doublings = 16
        count = min(max(ceil(log2(max(finest.shape) / TOP_LEVEL)), 0), doublings)
        rows, columns = (ceil(side / 2**count) for side in finest.shape)
        return [
            Heat(finest.at(finest.pixels >> n), tissue, (rows << count - n, columns << count - n))
            for n in range(count + 1)
        ]

    def level_for(self, result: Result, down: float) -> Heat:
        """The coarsest that is fine enough for a picture with pixels of `down` level-0 pixels."""
        frame, (finest, *coarser) = result.tissue.frame, self.levels(result)
        return [finest, *(heat for heat in coarser if frame.downsample(heat.mpp) <= down)][-1]

    def paint(self, result: Result, pixels: Pixels, x: int, y: int, width: int) -> Pixels:
        """`pixels`, which show `width` level-0 pixels from `x`, `y`, with this overlay on them."""
        rows, columns = pixels.shape[:2]
        heat = self.level_for(result, width / columns)
        down = result.tissue.frame.downsample(heat.mpp)
        box = [round(n / down) for n in (x, y, width, width * rows / columns)]
        values = cv2.resize(heat.window(*box), (columns, rows))
        low, high = self.limits(result)
        places = [low + place * (high - low) for place, _ in self.ramp]
        channels = np.array([list(bytes.fromhex(colour[1:])) for _, colour in self.ramp]).T
        rgba = np.dstack([np.interp(values, places, channel) for channel in channels])
        cover = rgba[..., 3:] / 255 * OPACITY
        painted = np.asarray(pixels * (1 - cover) + rgba[..., :3] * cover, np.uint8)
        scores = self.unfamiliar(result)
        return hatched(painted, scores, x, y, width) if scores else painted

    def _source(self, result: Result) -> Heatmap | _Cellularity:
        match self.kind:
            case Kind.CELLULARITY:
                return _Cellularity(result.tissue)
            case Kind.PROBABILITY:
                return result.probability(self.finding)
            case _:
                return result.cam(self.finding, against=self.kind is Kind.CAM_AGAINST)


class Heat(LazyImage):
    """One level of an overlay, with 0 off tissue and where nothing was scored."""

    dtype = np.dtype(np.float32)
    chunks = (256, 256)

    def __init__(
        self, source: Heatmap | _Cellularity, tissue: Tissue, shape: tuple[int, int]
    ) -> None:
        self.source, self.tissue, self.shape, self.mpp = source, tissue, shape, source.mpp

    def window(self, left: int, top: int, width: int, height: int) -> Array:
        box = left, top, width, height
        values = self.source.window(*box)
        labels = _sample(self.tissue.labels, self.mpp / self.tissue.mpp, *box)
        return np.where((labels == TISSUE) & (values > 0), values, np.float32(0))

    def value_at(self, x_um: float, y_um: float) -> float:
        """NaN where there is none."""
        return float(self.source.window(int(x_um // self.mpp), int(y_um // self.mpp), 1, 1)[0, 0])


class _Cellularity:
    """The nuclear share, smoothed within tissue, as a twin of Heatmap."""

    FINEST = 2**16

    def __init__(self, tissue: Tissue, pixels: int = FINEST) -> None:
        self.tissue, self.pixels = tissue, pixels
        self.step = self.FINEST // pixels
        self.mpp = tissue.mpp * self.step
        self.shape = tissue.frame.shape(self.mpp)

    def at(self, pixels: int) -> _Cellularity:
        return _Cellularity(self.tissue, pixels)

    def limits(self) -> tuple[float, float]:
        """From the slide's median to its densest tissue, but never over a range too slight."""
        coarse = self.at(self.FINEST >> ceil(log2(max(max(self.shape) / 512, 1))))
        values = coarse.window(0, 0, *coarse.shape[::-1])
        if np.isnan(values).all():
            return 0, 1
        median, peak = np.nanquantile(values, (0.5, 0.995)).tolist()
        return median, max(peak, 1.5 * median, 0.05)

    def window(self, left: int, top: int, width: int, height: int) -> Array:
        sigma = max(SMOOTHING_UM / self.mpp, 0.7)
        margin = ceil(3 * sigma)
        box = self.step, left - margin, top - margin, width + 2 * margin, height + 2 * margin
        on_tissue = _sample(self.tissue.labels, *box) == TISSUE
        nuclei, weight = (
            cv2.GaussianBlur(raster.astype(np.float32), (2 * margin + 1,) * 2, sigma)
            for raster in (_sample(self.tissue.cellularity, *box) * on_tissue, on_tissue)
        )
        share = np.divide(nuclei, 255 * weight, out=np.full_like(nuclei, np.nan), where=on_tissue)
        return np.asarray(share[margin:-margin, margin:-margin])


def _sample(raster: Array, step: float, left: int, top: int, width: int, height: int) -> Array:
    """A window of `raster` as seen with pixels `step` times as large, and 0 beyond it."""
    to_raster = np.array(
        [[step, 0, (left + 0.5) * step - 0.5], [0, step, (top + 0.5) * step - 0.5]]
    )
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(raster, to_raster, (width, height), flags=flags)


def caption(result: Result, finding: str) -> list[tuple[str, str]]:
    """Each section's name with its call, and the colour of that."""
    numbers = result.tissue.sections["section"].tolist()
    if finding not in result.findings:
        return [(f"Section {number}", CALL_COLOURS[NOT_ASSESSED]) for number in numbers]
    return [
        (f"Section {number} · {finding}: {verdict.call}", CALL_COLOURS[verdict.call])
        for number, verdict in enumerate(result.verdicts(finding, "section", numbers), 1)
    ]
