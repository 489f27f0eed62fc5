import json
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image
from slides.filemaking import (
    TILED,
    dicom,
    halved,
    mikroscan,
    ome_tiff,
    ome_zarr,
    picture,
    real_files,
    rewrite,
)

import napari_ibd as ibd
from napari_ibd.cli import main
from napari_ibd.slides import level, pictures, tiff_pages

PIXELS = picture()
PER_CM = {"resolution": (20_000, 20_000), "resolutionunit": "CENTIMETER"}


def planes(pixels):
    return np.moveaxis(pixels, 2, 0)


def tiff(arrange=lambda pixels: pixels, **options):
    return lambda path, pixels: tifffile.imwrite(path, arrange(pixels), **PER_CM, **options)


def pillow(mode="RGB", **options):
    def write(path, pixels):
        image = Image.fromarray(pixels).convert(mode, palette=Image.Palette.ADAPTIVE)
        image.save(path, dpi=(50_800, 50_800), **options)

    return write


def ycbcr(pixels):
    return np.asarray(Image.fromarray(pixels).convert("YCbCr"))


def stack(pixels):
    """Times, focal planes and channels, in focus only at the first time and in the middle."""
    every = np.zeros((2, 3, *planes(pixels).shape), np.uint8)
    every[0, 1] = planes(pixels)
    return every


PYRAMIDS = {
    "mikroscan.tif": mikroscan,
    "a.ome.tif": ome_tiff,
    "planes.ome.tif": partial(ome_tiff, axes="CYX", arrange=planes),
    "stack.ome.tif": partial(ome_tiff, axes="TZCYX", arrange=stack),
    "2.ome.zarr": partial(ome_zarr, version=2),
    "3.ome.zarr": ome_zarr,
    "shards": partial(ome_zarr, shards=(1, 200, 256)),
    "dicom": dicom,
    "archive": partial(dicom, name="1.2.840.{}"),
}
WRITERS = PYRAMIDS | {
    "jpeg2000.tif": tiff(compression="jpeg2000", **TILED),
    "webp.tif": tiff(compression="webp", **TILED),
    "planes.tif": tiff(planes, photometric="rgb", planarconfig="separate", **TILED),
    "12-bit.tif": tiff(lambda pixels: pixels * np.uint16(16), byteorder=">", **TILED),
    "float.tif": tiff(lambda pixels: pixels / np.float32(255), photometric="rgb"),
    "rgbx.tif": tiff(lambda pixels: np.dstack([pixels, pixels[..., 0]]), extrasamples=[0]),
    "strips.tif": tiff(compression="lzw", predictor=True, rowsperstrip=7),
    "jpeg-strips.tif": tiff(compression="jpeg", rowsperstrip=32),
    "ycbcr.tif": tiff(ycbcr, photometric="ycbcr", **TILED),
    "palette.tif": pillow("P"),
    "cmyk.tif": pillow("CMYK"),
    "a.png": pillow(),
    "côlon [1].PNG": pillow("RGBA"),
    "a.jpg": pillow(quality=95),
    "progressive.jpeg": pillow(quality=95, progressive=True),
    "png-in-truth.tif": pillow(format="png"),
}


def written(folder, name, pixels=PIXELS):
    WRITERS[name](folder / name, pixels)
    return folder / name


def difference(pixels, expected):
    return np.abs(np.asarray(pixels) - expected.astype(int)).mean()


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_pixels_and_scale(tmp_path, name):
    slide = ibd.open_slide(written(tmp_path, name))
    assert (slide.width, slide.height, slide.mpp) == pytest.approx((601, 403, 0.5), abs=1e-4)
    limit = {"palette.tif": 6, "cmyk.tif": 25}.get(name, 1.5)
    assert difference(slide.levels[0], PIXELS) < limit
    assert len(slide.levels) == 1 + (name in PYRAMIDS)
    assert difference(slide.read(100, 60, 200, 150, 1), halved(PIXELS)[30:180, 50:250]) < limit + 1
    assert not slide.damaged_tiles


@pytest.mark.parametrize("name", ["mikroscan.tif", "2.ome.zarr", "shards", "dicom", "a.png"])
def test_a_moved_slide_is_known_again_and_another_is_not(tmp_path, name):
    (tmp_path / "other").mkdir()
    other = ibd.open_slide(written(tmp_path / "other", name, picture(1))).fingerprint
    path = written(tmp_path, name)
    copy = (shutil.copytree if path.is_dir() else shutil.copy)(path, tmp_path / "moved")
    assert ibd.open_slide(copy).fingerprint == ibd.open_slide(path).fingerprint != other


@pytest.mark.parametrize("name", ["a.ome.tif", "webp.tif", "strips.tif", "a.png", "a.jpg", "dicom"])
@pytest.mark.parametrize("keep", [0.01, 0.5, 0.97])
def test_a_file_that_is_cut_off_is_refused(tmp_path, name, keep):
    """Nor may a coarser DICOM level stand in for the finest."""
    path = written(tmp_path, name)
    file = path / "1.dcm" if path.is_dir() else path
    file.write_bytes(file.read_bytes()[: int(keep * file.stat().st_size)])
    with pytest.raises(ibd.SlideError, match=rf"\A.*{name}.*cut off.*\Z"):
        ibd.open_slide(path)


def test_a_jpeg_with_data_after_its_end_opens(tmp_path):
    path = written(tmp_path, "a.jpg")
    path.write_bytes(path.read_bytes() + b"the camera's own")
    assert difference(ibd.open_slide(path).levels[0], PIXELS) < 1.5


@pytest.mark.parametrize("code", [33003, 33005])
def test_aperios_jpeg_2000_has_the_colours_that_openslide_gives(tmp_path, code):
    stored = ycbcr(PIXELS) if code == 33003 else PIXELS
    options = {"compression": code, "compressionargs": {"codecformat": "j2k", "mct": False}}
    tifffile.imwrite(tmp_path / "a.svs", stored, description="Aperio |MPP = 1", **options, **TILED)
    expected = openslide.OpenSlide(tmp_path / "a.svs").read_region((0, 0), 0, (601, 403))
    assert difference(expected.convert("RGB"), PIXELS) < 1.5
    assert difference(ibd.open_slide(tmp_path / "a.svs").levels[0], PIXELS) < 1.5


@pytest.mark.parametrize("rows", [1, 403])
def test_a_large_untiled_tiff_is_unpacked_once(tmp_path, monkeypatch, rows):
    monkeypatch.setattr(tiff_pages, "LARGEST_STRIPPED_BYTES", 1000)
    tiff(compression="zlib", rowsperstrip=rows)(tmp_path / "a.tif", PIXELS)
    slide = ibd.open_slide(tmp_path / "a.tif")
    assert slide.pyramid[0].chunks == (pictures.TILE, pictures.TILE, 3)
    np.testing.assert_array_equal(slide.levels[0], PIXELS)


def test_made_levels_outlast_the_tiles_that_they_were_made_from(tmp_path, monkeypatch):
    slide = ibd.open_slide(written(tmp_path, "a.png", picture(width=4200, height=64)))
    before = slide.pyramid[-1][:]
    level.Level._tile.cache_clear()
    monkeypatch.setattr(slide.pyramid[0], "decode", None)
    np.testing.assert_array_equal(slide.pyramid[-1][:], before)


def test_what_is_transparent_in_a_png_is_glass(tmp_path):
    Image.fromarray(np.zeros((40, 40, 4), np.uint8)).save(tmp_path / "a.png")
    slide = ibd.open_slide(tmp_path / "a.png")
    assert (slide.read(0, 0, 40, 40) == 255).all()
    assert (slide.mpp, slide.warning) == (None, "")


def test_a_tiffs_missing_tiles_are_glass_and_lie_outside_its_bounds(tmp_path):
    tiles = iter([b""] * 5 + [PIXELS[:128, :128].tobytes()])
    tifffile.imwrite(tmp_path / "a.tif", tiles, shape=(256, 384, 3), dtype="u1", **TILED)
    slide = ibd.open_slide(tmp_path / "a.tif")
    assert (slide.read(0, 0, 384, 128) == 255).all()
    stated = openslide.OpenSlide(tmp_path / "a.tif").properties
    assert slide.origin == tuple(int(stated[f"openslide.bounds-{n}"]) for n in "xy") == (256, 128)


def test_a_damaged_zarr_chunk_is_lost_with_its_tile(tmp_path):
    path = written(tmp_path, "3.ome.zarr")
    (path / "s1/c/0/0/4").write_bytes(bytes(50))
    slide = ibd.open_slide(path)
    np.testing.assert_array_equal(slide.read(0, 0, 601, 403)[:, :512], PIXELS[:, :512])
    assert slide.damaged_tiles == 1


def test_zarr_as_bioformats2raw_lays_it_out_and_with_no_unit(tmp_path):
    ome_zarr(tmp_path / "0", PIXELS, version=2, unit=None)
    (tmp_path / ".zgroup").write_text('{"zarr_format": 2}')
    (tmp_path / ".zattrs").write_text('{"bioformats2raw.layout": 3}')
    slide = ibd.open_slide(tmp_path)
    assert (slide.width, slide.mpp) == (601, None)


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("s1/.zarray", lambda s: s.update(filters=[{"id": "pickle"}]), "codec 'pickle'"),
        ("s1/.zarray", lambda s: s.update(chunks=[1, 20_000, 20_000]), "128 MiB"),
        ("s1/.zarray", lambda s: s.update(shape=[3, 10**9, 10]), "1,000,000 px"),
        (".zattrs", lambda s: s["multiscales"][0]["datasets"][0].update(path="../a"), "outside"),
        (".zattrs", lambda s: s.clear(), "no OME-Zarr image"),
    ],
)
def test_zarr_past_the_limits_is_refused(tmp_path, file, change, cause):
    path = written(tmp_path, "2.ome.zarr")
    rewrite(path / file, change)
    with pytest.raises(ibd.SlideError, match=rf"\A.*2\.ome\.zarr.*{cause}.*\Z"):
        ibd.open_slide(path)


def test_any_dicom_file_opens_its_own_series_at_the_finest_level(tmp_path):
    dicom(tmp_path, PIXELS, "a{}.dcm")
    whole = ibd.open_slide(tmp_path)
    dicom(tmp_path, picture(1, width=700), "b{}.dcm")
    assert ibd.open_slide(tmp_path / "a0.dcm").fingerprint == whole.fingerprint
    assert ibd.open_slide(tmp_path / "b0.dcm").width == 700
    with pytest.raises(ibd.SlideError, match="2 DICOM series"):
        ibd.open_slide(tmp_path)


def test_fluorescence_shows_in_its_own_colours_and_is_not_analysed(tmp_path):
    signal = np.zeros((400, 600, 2), np.uint16)
    signal[:100, :100, 0], signal[300:, 500:, 1] = 900, 30_000
    colours = {"Color": [0x0000FFFF, 0xFF00FFFF - 2**32]}
    ome_tiff(tmp_path / "a.ome.tif", signal, "CYX", planes, Channel=colours)
    slide = ibd.open_slide(tmp_path / "a.ome.tif")
    shown = slide.read(0, 0, 600, 400)[[50, 350, 200], [50, 550, 300]]
    assert shown.tolist() == [[0, 0, 255], [255, 0, 255], [0, 0, 0]]
    with pytest.raises(ibd.SlideError, match=r"a\.ome\.tif: not brightfield"):
        ibd.predict(slide)


def test_a_dark_field_in_rgb_is_not_analysed_but_glass_with_black_around_it_is(tmp_path):
    pixels = np.zeros((400, 600, 3), np.uint8)
    pixels[100:200, 100:300] = (20, 200, 90)
    with pytest.raises(ibd.SlideError, match="not brightfield"):
        ibd.predict(written(tmp_path, "a.png", pixels))
    pixels[100:200, 100:300] = (240, 230, 240)
    assert ibd.open_slide(written(tmp_path, "a.png", pixels)).overview(8).any()


def test_info_gives_the_real_files_size_and_scale(data, capsys):
    for path, size, mpp, absurd in real_files(data):
        assert main(["info", str(path), "--json"]) == 0
        printed = capsys.readouterr()
        facts = json.loads(printed.out)
        assert (facts["height"], facts["width"]) == size
        assert facts["mpp"] == (mpp and pytest.approx(mpp, rel=1e-3))
        assert ("not believable" in printed.err) == absurd


def test_one_real_picture_is_the_same_in_five_formats(data):
    expected = ibd.open_slide(data / "slides/cmu-1-small-region.svs").read(900, 900, 500, 500)
    for name in ("tiled-jpeg.tiff", "tiled-jp2k.tiff", "tiled-webp.tiff", "dicom-jpeg"):
        pixels = ibd.open_slide(data / "formats" / name).read(900, 900, 500, 500)
        assert difference(halved(pixels), halved(expected)) < 10
    with pytest.raises(ibd.SlideError, match="not brightfield"):
        ibd.predict(data / "formats/hamamatsu-tritc.ndpi")


def test_info_loads_only_the_reader_that_it_needs(biopsy_file):
    script = "import sys; from napari_ibd.cli import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, "info", biopsy_file]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert "tifffile" in loaded
    assert not loaded & {"dask", "pandas", "pydicom", "pyvips", "torch", "wsidicom", "zarr"}
