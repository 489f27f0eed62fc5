import numpy as np
import openslide
import pytest

from napari_ibd.core.errors import SlideError
from napari_ibd.slides.slide import SYNTHETIC
from napari_ibd.slides.writer import write_slide


@pytest.fixture
def pixels():
    image = np.full((701, 1100, 3), 240, np.uint8)
    image[128:384, 512:768] = (200, 80, 150)
    return image


def test_openslide_reads_every_level_with_the_right_colour_and_scale(tmp_path, pixels):
    write_slide(tmp_path / "a.tiff", pixels, 0.253)
    with openslide.OpenSlide(tmp_path / "a.tiff") as slide:
        assert slide.level_dimensions == ((1100, 701), (550, 350), (275, 175), (137, 87))
        assert float(slide.properties["openslide.mpp-x"]) == pytest.approx(0.253)
        assert float(slide.properties["openslide.mpp-y"]) == pytest.approx(0.253)
        for level in range(slide.level_count):
            colour = slide.read_region((640, 256), level, (1, 1)).getpixel((0, 0))
            assert colour == pytest.approx((200, 80, 150, 255), abs=4)


def test_no_pixel_size_is_written_unless_given(tmp_path, pixels):
    write_slide(tmp_path / "a.tiff", pixels, None)
    with openslide.OpenSlide(tmp_path / "a.tiff") as slide:
        assert "openslide.mpp-x" not in slide.properties


@pytest.mark.parametrize("synthetic", [True, False])
def test_only_synthetic_slides_are_marked(tmp_path, pixels, synthetic):
    write_slide(tmp_path / "a.tiff", pixels, 1, synthetic=synthetic)
    with openslide.OpenSlide(tmp_path / "a.tiff") as slide:
        assert (SYNTHETIC in slide.properties.get("tiff.ImageDescription", "")) == synthetic


@pytest.mark.parametrize(
    ("shape", "dtype", "mpp"),
    [((9, 9), "uint8", 1), ((9, 9, 3), "float32", 1), ((9, 9, 3), "uint8", 0)],
)
def test_bad_input_is_refused_and_leaves_no_file(tmp_path, shape, dtype, mpp):
    with pytest.raises(SlideError, match=r"a\.tiff"):
        write_slide(tmp_path / "a.tiff", np.zeros(shape, dtype), mpp)
    assert not list(tmp_path.iterdir())
