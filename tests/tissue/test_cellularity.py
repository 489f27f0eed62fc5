import pytest
from tissue.drawing import BLOOD, LYMPHOID, MUCOSA, MUSCLE, disc, glass, restain, tissue_of


def cellularity(colour, new_glass=(244, 243, 244)):
    pixels = restain(disc(glass(), 200, 200, 1, colour), 1, new_glass)
    return int(tissue_of(pixels).cellularity[200, 200])


def test_nuclei_score_above_blood_and_muscle():
    assert cellularity(LYMPHOID) > 2 * cellularity(MUCOSA)
    assert cellularity(MUCOSA) > 2 * max(cellularity(BLOOD), cellularity(MUSCLE))


def test_dense_lymphoid_tissue_does_not_saturate():
    assert cellularity(LYMPHOID) < cellularity((50, 32, 110)) < 250


def test_the_colour_of_the_glass_does_not_count():
    assert cellularity(MUCOSA, (220, 205, 160)) == pytest.approx(cellularity(MUCOSA), abs=6)


def test_cellularity_is_zero_on_glass():
    tissue = tissue_of(disc(disc(glass(), 200, 200, 1), 60, 60, 0.2, (238, 237, 238)))
    assert not tissue.cellularity[tissue.fragments == 0].any()
