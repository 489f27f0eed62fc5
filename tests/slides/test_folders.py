from PIL import Image
from slidemaking import biopsy, biopsy_pixels
from slides.filemaking import dicom, ome_zarr, picture

import napari_ibd as ibd
from napari_ibd.cli import main
from napari_ibd.slides.folders import slides_in


def test_each_slide_in_a_folder_is_found_once(tmp_path):
    pixels = picture()
    ome_zarr(tmp_path / "a.ome.zarr", pixels)
    dicom(tmp_path / "b", pixels, "IM{}")
    dicom(tmp_path / "two", pixels, "c{}.dcm")
    dicom(tmp_path / "two", pixels, "d{}.dcm")
    for name in ("e.svs", "e_macro.jpg", "e.svs.png", "._e.svs", "end.PNG", "notes", "f.txt"):
        (tmp_path / name).write_text("")
    (tmp_path / "study/overviews").mkdir(parents=True)
    (tmp_path / "study/overviews/e-1234.jpg").write_text("")
    found = [path.relative_to(tmp_path).as_posix() for path in slides_in(tmp_path)]
    assert found == ["a.ome.zarr", "b", "e.svs", "end.PNG", "two/c1.dcm", "two/d1.dcm"]
    for slide in (tmp_path / "a.ome.zarr", tmp_path / "b"):
        assert slides_in(slide) == [slide]


def test_predict_takes_every_format_from_a_folder_or_a_cohort(tmp_path):
    folder, names = tmp_path / "slides", ["a.zarr", "b", "c.png", "d.tif"]
    ome_zarr(folder / names[0], biopsy_pixels()[:, :1024])
    dicom(folder / names[1], biopsy_pixels()[:, :1024])
    Image.fromarray(biopsy_pixels()[:, :1024]).save(folder / names[2])
    biopsy(folder / names[3])
    table = folder / "cohort.csv"
    table.write_text("slide,patient,mpp\n" + "".join(f"{name},1,4\n" for name in names))
    for source in (folder, table):
        out = tmp_path / source.stem / "study"
        assert main(["predict", str(source), "--mpp", "4", "--out", str(out)]) == 0
        study = ibd.open_study(out)
        assert [len(study.result(folder / name).sections) for name in names] == [1, 1, 1, 2]
