import cv2
import numpy as np
import pytest
import shapely
from tissue.drawing import GLASS, MUCOSA, disc, glass, tissue_of

from napari_ibd.core.errors import IbdError
from napari_ibd.demo.biopsy import Biopsy

HOOK = np.array([0, 150, 150 + 50j, 55 + 60j, 50 + 150j, 150j]) - (120 + 170j)
STRIP = np.array([0, 170 + 30j, 160 + 70j, -10 + 35j]) + (-60 + 100j)
CRUMB = np.array([0, 45, 20 + 45j]) + (90 - 40j)


def mount(pixels, centre, shapes=(HOOK, STRIP, CRUMB), degrees=0):
    for shape in shapes:
        points = shape * np.exp(1j * np.radians(degrees)) + centre
        cv2.fillPoly(pixels, [np.c_[points.real, points.imag].astype(np.int32)], MUCOSA)
    return pixels


@pytest.mark.parametrize(("shapes", "count"), [([HOOK], 1), ([HOOK, STRIP, CRUMB], 3)])
def test_six_repeats_are_six_sections_in_reading_order(shapes, count):
    pixels = glass(1000, 1300)
    centres = [230 + 260j, 650 + 230j, 1060 + 250j, 220 + 720j, 640 + 750j, 1050 + 710j]
    for centre, degrees in zip(centres, [0, 6, -8, 12, 3, -5], strict=True):
        mount(pixels, centre, shapes, degrees)
    tissue = tissue_of(pixels)
    inside_hooks = np.array(centres) - (70 + 140j)
    numbers = tissue.fragments[inside_hooks.imag.astype(int), inside_hooks.real.astype(int)]
    assert tissue.section_of[numbers].tolist() == [1, 2, 3, 4, 5, 6]
    assert tissue.sections.fragments.tolist() == [count] * 6


def test_sections_may_lie_closer_than_their_own_fragments():
    pixels = glass(1200, 400)
    for y in (200, 570, 940):
        mount(pixels, 200 + y * 1j)
    tissue = tissue_of(pixels)
    assert tissue.section_of.tolist() == [0, 1, 1, 1, 2, 2, 2, 3, 3, 3]
    assert (tissue.sections.y // 16).tolist() == [30, 400, 770]


def test_a_section_may_be_torn_and_lose_a_small_fragment():
    pixels = mount(mount(glass(450, 900), 200 + 220j), 650 + 220j, [HOOK, STRIP], 5)
    cv2.line(pixels, (670, 300), (660, 440), GLASS, 14)
    table = tissue_of(pixels).sections
    assert table.fragments.tolist() == [3, 3]
    assert table.x[1] // 16 > 500


def test_fragments_without_a_repeat_are_one_section():
    pixels = mount(mount(glass(900, 900), 200 + 200j, [HOOK]), 600 + 600j, [STRIP, CRUMB])
    tissue = tissue_of(pixels)
    assert tissue.sections.fragments.tolist() == [3]
    assert not tissue.notes


def test_uncertain_repeats_are_one_section_with_a_note():
    tissue = tissue_of(disc(disc(glass(300, 600), 150, 150, 1.5), 450, 150, 1.05))
    assert len(tissue.sections) == 1
    assert "uncertain" in tissue.notes[0]


@pytest.mark.parametrize(("seed", "sections"), [(27, 1), (122, 1), (203, 2), (239, 3)])
def test_similar_fragments_in_one_section_are_no_repeats(seed, sections):
    tissue = tissue_of(Biopsy(seed, sections=sections, mpp=8).pixels())
    assert tissue.sections.fragments.tolist() == [3] * sections


def test_the_table_is_in_level_0_pixels():
    pixels = glass()
    pixels[100:225, 50:300] = MUCOSA
    assert tissue_of(pixels).sections.iloc[0].tolist() == [
        1,
        800,
        1600,
        4000,
        2000,
        2,
        1,
        0,
        "",
        False,
    ]


def test_an_outline_is_valid_and_tight_around_its_own_section():
    pixels = mount(mount(glass(450, 900), 200 + 220j), 650 + 220j)
    cv2.line(pixels, (90, 190), (20, 260), MUCOSA, 1)
    tissue = tissue_of(pixels)
    outline = tissue.outline(1)
    y, x = np.nonzero(tissue.fragments)
    inside = shapely.contains_xy(outline, 16 * x + 8, 16 * y + 8)
    assert np.array_equal(inside, tissue.section_of[tissue.fragments[y, x]] == 1)
    assert outline.is_valid
    assert outline.area < 1.3 * inside.sum() * 16**2
    assert shapely.get_num_coordinates(outline) < 100
    with pytest.raises(IbdError, match="no section 3"):
        tissue.outline(3)
