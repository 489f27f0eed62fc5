import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import find_objects, label
from slidemaking import SPOT, spotter

import napari_ibd as ibd
from napari_ibd.cli import main


def largest(mask):
    """The rows and columns of its largest piece."""
    pieces, _ = label(mask)
    return find_objects(pieces)[np.bincount(pieces[mask]).argmax() - 1]


def test_the_scale_bar_is_as_long_as_it_says(study, slide, tmp_path):
    ibd.predict(slide, [spotter()], study=study)
    out, view = tmp_path / "a.png", ["--view", "192", "192", "512", "512"]
    command = ["figure", str(study.folder), "--slide", "biopsy", "--out", str(out), *view]
    assert main([*command, "--heat", "probability"]) == 0
    pixels = np.array(Image.open(out).convert("RGB")).astype(int)
    _, hot = largest(pixels[..., 1] > pixels[..., 2] + 40)
    black = (pixels < 20).all(2)
    _, bar = largest(black[:-12] & black[12:] & np.roll(black, 12, 1)[12:] & black[6:-6])
    patch_um = SPOT[2] * slide.mpp
    assert (bar.stop - bar.start + 12) / (hot.stop - hot.start) == pytest.approx(
        500 / patch_um, 0.02
    )


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.doc", {}, "not a kind of figure"),
        ("a.png", {"view": (9000, 0, 10, 10)}, "shows none"),
        ("a.png", {"heat": "grad-cam"}, "Analyse it first"),
        ("a.png", {"heat": "warm"}, "no heatmap 'warm'"),
    ],
)
def test_what_cannot_be_drawn_is_refused(study, biopsy_file, tmp_path, name, options, cause):
    with pytest.raises(ibd.IbdError, match=cause):
        ibd.export_figure(study, study.add(biopsy_file), tmp_path / name, **options)
