import shutil
import subprocess
import sys

import cv2
import dask.array as da
import numpy as np
import openslide
import pytest
import tifffile
from slidemaking import LESION, SPOT, biopsy, biopsy_pixels, zero_tile

import napari_ibd as ibd
from napari_ibd.slides import formats


@pytest.fixture(params=["direct", "openslide"])
def either_reader(request, monkeypatch):
    if request.param == "openslide":
        monkeypatch.setattr(formats, "PLAIN_TIFF", set())


def tiled(path, pixels, **options):
    tifffile.imwrite(path, pixels, tile=(256, 256), metadata=None, **options)
    return path


@pytest.mark.usefixtures("either_reader")
def test_pixels_are_those_of_openslide(biopsy_file):
    slide = ibd.open_slide(biopsy_file)
    expected = openslide.OpenSlide(biopsy_file).read_region((300, 200), 0, (700, 500))
    np.testing.assert_array_equal(slide.read(300, 200, 700, 500, 4), expected.convert("RGB"))
    assert isinstance(slide.levels[0], da.Array)
    np.testing.assert_array_equal(slide.levels[0][200:700, 300:1000], expected.convert("RGB"))


def test_a_slide_is_read_without_zarr(biopsy_file):
    """So a new release of it, with other store classes, cannot stop slides from opening."""
    code = (
        "import sys; sys.modules['zarr'] = None; import napari_ibd as ibd; "
        "assert ibd.open_slide(sys.argv[1]).levels[0].compute().any()"
    )
    subprocess.run([sys.executable, "-c", code, biopsy_file], check=True)


@pytest.mark.parametrize("mpp", [2, 5, 8, 21])
def test_a_read_at_any_scale_shows_the_same_place(slide, mpp):
    x, y, side = SPOT
    count = round(3 * side * 4 / mpp)
    pixels = slide.read(x - side, y - side, count, count, mpp)
    rows, columns = np.nonzero(pixels[..., 1] < LESION[1] + 45)
    assert pixels.shape == (count, count, 3)
    assert [rows.mean(), columns.mean()] == pytest.approx([(count - 1) / 2] * 2, abs=0.8)


@pytest.mark.parametrize(
    "window", [(np.nan, 0, 5, 5), (0, np.inf, 5, 5), (0, 0, 0, 5), (0, 0, 5, 5, np.inf)]
)
def test_a_window_that_is_none_is_refused(slide, window):
    with pytest.raises(ibd.SlideError, match="cannot read"):
        slide.read(*window)


def test_beyond_the_slide_lies_glass_or_the_padding(slide):
    assert (slide.read(-10, -10, 10, 10) == 255).all()
    edge = slide.read(slide.width - 5, 0, 10, 10, padding=(0, 0, 0))
    assert (edge[:, :5] > 200).all()
    assert not edge[:, 5:].any()


@pytest.mark.usefixtures("either_reader")
@pytest.mark.parametrize("size", [(4803, 192), (19_204, 768)])
def test_an_uneven_level_read_in_chunks_has_no_seams(tmp_path, size):
    """Its downsample is 4.003 or 16.003. OpenSlide interpolates, which bounds the difference."""
    noise = np.random.default_rng(0).integers(0, 256, (12, 300, 3), np.uint8)
    coarse = cv2.resize(noise, (1200, 48), interpolation=cv2.INTER_LINEAR)
    with tifffile.TiffWriter(tmp_path / "uneven.tiff") as tiff:
        options = {"tile": (256, 256), "compression": "jpeg", "metadata": None}
        tiff.write(cv2.resize(coarse, size), **options)
        tiff.write(coarse, subfiletype=1, **options)
    whole = tifffile.imread(tmp_path / "uneven.tiff", key=1).astype(int)
    assert np.abs(ibd.open_slide(tmp_path / "uneven.tiff").levels[1].compute() - whole).max() <= 12


@pytest.mark.usefixtures("either_reader")
def test_a_damaged_tile_is_lost_alone(tmp_path):
    path = biopsy(tmp_path / "a.tiff")
    before = ibd.open_slide(path).read(0, 0, 2304, 1024)
    zero_tile(path, 300, 300)
    slide = ibd.open_slide(path)
    after = slide.read(0, 0, 2304, 1024)
    assert slide.damaged_tiles == 1
    assert slide.is_damaged(300, 300, 8, 8, 4)
    assert not slide.is_damaged(600, 300, 8, 8, 4)
    np.testing.assert_array_equal(after[:, 512:], before[:, 512:])


@pytest.mark.usefixtures("either_reader")
def test_transparent_area_is_glass_and_not_tissue(tmp_path):
    pixels = np.dstack([biopsy_pixels(), np.full((1024, 2304), 255, np.uint8)])
    pixels[:, 1024:] = 0
    slide = ibd.open_slide(tiled(tmp_path / "a.tiff", pixels, extrasamples=[1]), mpp=4)
    assert (slide.read(1500, 300, 50, 50) == 255).all()
    assert not ibd.find_tissue(slide).labels[:, 520:].any()


def test_a_slide_with_no_pyramid_gets_levels(tmp_path):
    pixels = np.tile(biopsy_pixels()[256:512], (1, 2, 1))
    slide = ibd.open_slide(tiled(tmp_path / "flat.tiff", pixels))
    expected = cv2.resize(pixels, (1152, 64), interpolation=cv2.INTER_AREA)
    np.testing.assert_array_equal(slide.levels[1], expected)


@pytest.mark.parametrize(
    ("options", "mpp"),
    [
        ({}, None),
        ({"resolution": (72, 72), "resolutionunit": "INCH"}, None),
        ({"resolution": (10, 10), "resolutionunit": "CENTIMETER"}, None),
        ({"resolution": (2_004_008, 2_004_008), "resolutionunit": "CENTIMETER"}, None),
        ({"resolution": (20_000, 20_000), "resolutionunit": "CENTIMETER"}, 0.5),
        ({"description": "Mikroscan Image Structure\n|AppMag = 20|MPP = 0,453"}, 0.453),
    ],
)
def test_only_a_believable_pixel_size_is_taken(tmp_path, options, mpp):
    path = tiled(tmp_path / "a.tiff", np.zeros((256, 256, 3), np.uint8), **options)
    assert ibd.open_slide(path).mpp == mpp
    assert ("not believable" in ibd.open_slide(path).warning) == (bool(options) and mpp is None)
    assert ibd.open_slide(path, mpp=0.25).mpp == 0.25


def test_a_slide_with_no_pixel_size_shows_but_is_not_analysed(tmp_path):
    slide = ibd.open_slide(biopsy(tmp_path / "a.tiff", mpp=None))
    assert slide.levels[-1].compute().any()
    with pytest.raises(ibd.UnknownMppError, match=r"a\.tiff.*--mpp"):
        ibd.predict(slide)


def test_a_magnification_given_as_the_pixel_size_is_refused_at_once(tmp_path):
    path = tiled(tmp_path / "a.tiff", np.zeros((4096, 4096, 3), np.uint8), compression="zlib")
    with pytest.raises(ibd.SlideError, match=r"a\.tiff.*164 x 164 mm.*magnification"):
        ibd.predict(ibd.open_slide(path, mpp=40))


@pytest.mark.parametrize(
    ("keep", "cause"),
    [(None, "No such file"), (0, "empty"), (0.001, "cut off"), (0.4, "cut off"), (0.99, "cut off")],
)
def test_a_bad_file_gives_one_line_with_its_name_and_the_cause(tmp_path, biopsy_file, keep, cause):
    path, content = tmp_path / "bad.svs", biopsy_file.read_bytes()
    if keep is not None:
        path.write_bytes(content[: int(keep * len(content))])
    with pytest.raises(ibd.SlideError, match=rf"\A.*bad\.svs.*{cause}.*\Z"):
        ibd.open_slide(path)


def test_a_file_cut_between_its_levels_is_refused(tmp_path, biopsy_file):
    with tifffile.TiffFile(biopsy_file) as tiff:
        end = tiff.pages[1].offset
    (tmp_path / "cut.tiff").write_bytes(biopsy_file.read_bytes()[:end])
    with pytest.raises(ibd.SlideError, match="cut off"):
        ibd.open_slide(tmp_path / "cut.tiff")


def test_the_fingerprint_follows_content_and_not_the_name(tmp_path, slide):
    copy = shutil.copy(slide.path, tmp_path / "côlon 1.tiff")
    assert ibd.open_slide(copy).fingerprint == slide.fingerprint
    assert ibd.open_slide(biopsy(tmp_path / "b.tiff", seed=1)).fingerprint != slide.fingerprint


def test_real_slides_read_as_openslide_reads_them(data):
    for path in [*data.glob("gut/*.tiff"), *data.glob("slides/*.svs"), *data.glob("formats/*.svs")]:
        expected = openslide.OpenSlide(path).read_region((1000, 1500), 0, (600, 400))
        np.testing.assert_array_equal(
            ibd.open_slide(path).read(1000, 1500, 600, 400), expected.convert("RGB")
        )
