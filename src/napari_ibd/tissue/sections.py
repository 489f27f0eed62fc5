"""Group fragments into serial sections by their repeats.

Each repeat of the largest fragment suggests a section. Every fragment goes to the section in
which the others have tissue at the same place, and the sections stand if they then overlap well.
Points are complex numbers, x + iy, so that a turn is a product.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from napari_ibd.core.values import Array
from napari_ibd.tissue.blocks import BLOCK_UM
from napari_ibd.tissue.fragments import Fragments
from napari_ibd.tissue.repeats import ANGLES, find_repeats, look_up

_CELLS_ACROSS_LARGEST = 16
_BORDER = 4
_MOST_POINTS = 3000
_NEAR_MISS = 0.08
_TURNS = np.exp(1j * np.radians(np.arange(ANGLES.start, ANGLES.stop, 2)))


@dataclass(frozen=True, eq=False)
class _Division:
    """One way to divide the fragments into sections."""

    groups: Array
    overlap: float
    """The mean Dice overlap with the other sections, of the section that fits worst."""
    companions: float
    """The share of the tissue that lies outside the largest fragment of its section."""
    degrees: float
    """The widest angle between two sections."""

    @property
    def margin(self) -> float:
        """How far the overlap exceeds what unrelated fragments reach by chance.

        Two lone fragments often look alike. Three seldom do, nor do whole arrangements.
        A wide turn lets more shapes fit, and the sections of one ribbon seldom need it.
        """
        chance, relief = (0.85, 0.25) if self.groups.max() == 1 else (0.78, 0.35)
        chance += 0.004 * max(self.degrees - 16, 0) - relief * min(self.companions, 0.6)
        return self.overlap - chance

    def breaks_up(self, other: _Division) -> bool:
        """Whether this takes similar fragments within the other's sections for repeats."""
        far_fewer_companions = self.companions < 0.75 * (other.companions - 0.1)
        return far_fewer_companions and self.overlap < other.overlap - 0.04


def group_sections(fragments: Fragments) -> tuple[Array, bool]:
    """A group for each fragment, and whether there were repeats too uncertain to use."""
    divisions = list(_divisions(fragments))
    sure = [division for division in divisions if division.margin >= 0]
    # Six sections also repeat as three pairs, so the finest division that holds is taken.
    for division in sure:
        if not any(division.breaks_up(other) for other in sure):
            return division.groups, False
    uncertain = any(division.margin > -_NEAR_MISS for division in divisions)
    return np.zeros(len(fragments.boxes), int), uncertain


def _divisions(fragments: Fragments) -> Iterator[_Division]:
    """The divisions that the repeats suggest, from most sections to two."""
    areas = fragments.areas_mm2
    if len(areas) < 2 or areas.max() > 0.7 * areas.sum():
        return  # Too little is left to hold a repeat.
    layout = _Layout(fragments)
    centres = layout.repeats()
    for count in range(len(centres), 1, -1):
        division = layout.divide(centres[:count])
        sizes = np.bincount(division.groups, areas, count)
        if sizes.max() < 1.5 * np.median(sizes):  # Otherwise two sections were taken for one.
            yield division


class _Layout:
    """Where the fragments lie, as points and as coarse rasters to look points up in."""

    def __init__(self, fragments: Fragments) -> None:
        self.areas = fragments.areas_mm2
        step = max(round(1000 * self.areas.max() ** 0.5 / BLOCK_UM / _CELLS_ACROSS_LARGEST), 1)
        self.numbers = np.pad(fragments.numbers[::step, ::step], _BORDER)
        self.nearness = cv2.GaussianBlur((self.numbers > 0).astype(np.float32), (7, 7), 2)
        cells = np.argwhere(self.numbers)
        y, x = cells[:: len(cells) // _MOST_POINTS + 1].T
        # A crumb can fall between the cells, so each fragment's middle is a point too.
        middles = fragments.boxes @ [1, 1j, 1, 1j] / (2 * step) + _BORDER * (1 + 1j)
        self.points = np.append(x + 1j * y, middles)
        self.owners = np.append(self.numbers[y, x] - 1, np.arange(len(middles)))

    def repeats(self) -> Array:
        """Repeats of the largest fragment, led by those whose surroundings repeat too."""
        centres = find_repeats(self.numbers, int(self.areas.argmax()) + 1)
        if len(centres) < 3:
            return centres
        offsets = self.points - centres[0]
        around = offsets[np.abs(offsets) < 2 * _CELLS_ACROSS_LARGEST]
        fits = self._fits(centres[1:], around).max(axis=1)
        return np.append(centres[0], centres[1:][np.argsort(-fits)])

    def divide(self, centres: Array) -> _Division:
        """The sections that lie around these centres, of which the first is not turned."""
        turns = self._turns(centres)
        offsets = (self.points - centres[:, None]) / turns[:, None]
        # twins[j, k, p]: where point p would be in section j, if it belonged to section k.
        twins = centres[:, None, None] + turns[:, None, None] * offsets
        # Where no section has tissue there, the nearest centre decides.
        fits = look_up(self.nearness, twins).mean(axis=0) - np.abs(offsets) / 1000
        groups = np.argmax([np.bincount(self.owners, fit, len(self.areas)) for fit in fits], axis=0)
        largest = sum(self.areas[groups == group].max() for group in np.unique(groups))
        companions, degrees = 1 - largest / self.areas.sum(), np.ptp(np.angle(turns, deg=True))
        return _Division(groups, self._overlap(groups, twins), companions, degrees)

    def _turns(self, centres: Array) -> Array:
        """The turn about each centre that best lays the tissue near the first one on tissue."""
        nearest = np.abs(self.points - centres[:, None]).argmin(axis=0)
        fits = self._fits(centres[1:], self.points[nearest == 0] - centres[0])
        return np.append(1, _TURNS[fits.argmax(axis=1)])

    def _fits(self, centres: Array, offsets: Array) -> Array:
        """For each centre and each turn, how well these offsets from it land on tissue."""
        places = centres[:, None, None] + _TURNS[:, None] * offsets
        preference = 1 - np.abs(np.angle(_TURNS)) / 30  # What is round is left unturned.
        fits: Array = look_up(self.nearness, places).sum(axis=2) * preference
        return fits

    def _overlap(self, groups: Array, twins: Array) -> float:
        count = len(twins)
        own = groups[self.owners]
        met = np.append(-1, groups)[look_up(self.numbers, twins[:, own, np.arange(len(own))])]
        shared = np.array([np.bincount(own[met[j] == j], minlength=count) for j in range(count)])
        sizes = np.bincount(own, minlength=count).clip(1)
        dice = (shared + shared.T) / (sizes + sizes[:, None])
        np.fill_diagonal(dice, 0)
        return float(dice.sum(axis=0).min() / (count - 1))
