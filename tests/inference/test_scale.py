import numpy as np
from slidemaking import MPP, SPOT, biopsy_pixels, spotter

import napari_ibd as ibd
from napari_ibd.slides.level import resize
from napari_ibd.slides.writer import write_slide


def test_two_scanners_of_one_magnification_give_the_same_scores(slide, tmp_path):
    """Their pixels differ as 0.25 and 0.265 µm do."""
    pixels, ratio = biopsy_pixels(), 0.265 / 0.25
    sides = (round(side / ratio) for side in pixels.shape[1::-1])
    write_slide(tmp_path / "other.tiff", resize(pixels, *sides), MPP * ratio)
    here, there = (ibd.predict(s, [spotter()]).patches for s in (slide, tmp_path / "other.tiff"))
    assert (set(here["size"]), set(there["size"])) == ({SPOT[2]}, {round(SPOT[2] / ratio)})
    here, there = (table.dropna(subset="p_active") for table in (here, there))
    np.testing.assert_allclose(there[["x", "y"]] * ratio, here[["x", "y"]], atol=1)
    np.testing.assert_allclose(there["p_active"], here["p_active"], atol=0.01)
