import gzip
import json
from zipfile import ZipFile

import pytest
import shapely
from exchange.drawn import (
    BOUNDS,
    answers,
    asap,
    feature,
    geojson,
    imagescope,
    same,
    shapes,
    sparse_slide,
)
from openslide import OpenSlide
from slidemaking import biopsy, spotter

import napari_ibd as ibd
from napari_ibd.cli import main
from napari_ibd.review.history import History
from napari_ibd.study.cohort.values import values

BOX = shapely.box(200, 200, 500, 400)
RING = list(BOX.exterior.coords)[:-1]
OLD = {"classification": {"name": "Active", "colorRGB": -3670016}, "measurements": []}
VERSIONS = {
    "0.2": [{"id": "PathAnnotationObject"} | feature(BOX, **OLD)],
    "0.3": {"features": [feature(BOX, object_type="annotation", **OLD)]},
    "0.4": feature(BOX, "Active", objectType="annotation", measurements={"a": float("nan")}),
    "0.5": feature(BOX, classification="Active", measurements={"a": "NaN"}, metadata={"a": "b"}),
    "nested": feature({}, objectType="root", childObjects=[feature(BOX, "Active")]),
}


@pytest.mark.parametrize("version", VERSIONS)
def test_every_version_of_qupath_gives_one_rating(bring, study, version):
    said = bring(json.dumps(VERSIONS[version]), "a.json", rater="A")
    assert said == "a.json: 1 rating of biopsy.tiff by A (1 active): 1 new."
    assert (answers(study), shapes(study)) == ([("active", "yes")], [BOX])


@pytest.mark.parametrize("saved", ["utf-8-sig", "utf-16", "cp1252", "gz", "zip"])
def test_any_encoding_or_packing_gives_the_same(bring, study, tmp_path, saved):
    text, path = json.dumps(feature(BOX, "Ulcère"), ensure_ascii=False), tmp_path / f"a.{saved}"
    if saved == "zip":
        with ZipFile(path, "w") as archive:
            archive.writestr("a.geojson", text)
    else:
        path.write_bytes(gzip.compress(text.encode()) if saved == "gz" else text.encode(saved))
    bring(path)
    assert answers(study) == [("Ulcère", "yes")]


def test_classes_map_to_findings_and_answers(bring, study, tmp_path):
    derived = [{"names": ["nancy", "3"]}, {"name": "no", "parentClass": {"name": "Tumor"}}]
    kinds = [{"classification": each} for each in ["Tumor", "Stroma", "Fat", "Ignore*", *derived]]
    kinds += [{"name": "UT"}, {}]
    features = [feature(shapely.box(10 * n, 0, 10 * n + 9, 5), **k) for n, k in enumerate(kinds)]
    mapping = {"tumor": "abnormal", "Stroma": "abnormal:no", "Fat": "skip", "UT": "ulcer", "X": "y"}
    said = bring(geojson(tmp_path / "a.json", *features), mapping=mapping, finding="chronic")
    assert answers(study) == [
        *[("abnormal", "yes"), ("abnormal", "no"), ("nancy", 3), ("abnormal", "no")],
        *[("ulcer", "yes"), ("chronic", "yes")],
    ]
    assert all(part in said for part in ("1 of Fat, as asked", "Ignore*", "no class 'X'"))


def test_what_is_skipped_is_said_with_its_cause(bring, study, tmp_path):
    path = geojson(
        tmp_path / "a.json",
        feature(shapely.box(2200, 900, 2400, 1000), "active"),
        feature(shapely.box(3000, 0, 3100, 100), "active"),
        feature(shapely.Polygon([(0, 0), (9, 9), (9, 0), (0, 9)]), "active"),
        feature(shapely.Point(5, 5), "active"),
        feature(BOX, "active", objectType="cell"),
        feature(BOX.__geo_interface__ | {"plane": {"z": 2}}, "active"),
        feature({"type": "Polygon", "coordinates": [[[0, 0], [1, "x"], [1e400, 1]]]}, "active"),
        feature(BOX),
    )
    said = bring(path)
    causes = ["1 lying off the slide", "1 enclosing no area", "(cells)", "focal plane"]
    causes += ["cannot be read", "1 of no class", "Mended 1", "kept as drawn: 1"]
    assert [cause for cause in causes if cause not in said] == []
    assert [shape.area for shape in shapes(study)] == [200 * 100, 40.5]


def test_a_drawn_region_trains_and_its_hole_does_not(bring, study, slide, tmp_path):
    result = ibd.predict(slide, [spotter()], study=study)
    holed = shapely.box(120, 120, 520, 520) - shapely.box(250, 250, 390, 390)
    bring(geojson(tmp_path / "a.json", feature(holed, "active")))
    study.describe(slide, patient="1")
    [rated] = ibd.read_cohort(study.folder, ["active"]).slides
    table = values(rated, "active", result.tissue, result.scores[0].patches)
    taught = set(map(tuple, result.patches[table["train"] == 1][["x", "y"]].to_numpy()))
    assert taught == {(x, y) for x in (128, 256, 384) for y in (128, 256, 384)} - {(256, 256)}


def test_qupath_counts_from_the_scanned_area(tmp_path, study):
    slide, path = sparse_slide(tmp_path / "a.tiff"), geojson(tmp_path / "a.json", feature(BOX, "a"))
    assert OpenSlide(slide).properties["openslide.bounds-x"] == str(BOUNDS[0])
    assert "Moved by 768, 512" in ibd.import_file(path, study, "A", slide=slide)
    ibd.import_file(path, study, "B", uncropped=True)
    (tmp_path / "a.xml").write_text(asap(("Polygon", "a", RING)))
    ibd.import_file(tmp_path / "a.xml", study)
    moved = shapely.affinity.translate(BOX, *BOUNDS)
    assert shapes(study) == [moved, BOX, BOX]
    for uncropped, expected in (False, BOX), (True, moved):
        [file] = ibd.export(study, tmp_path / "out", "qupath", uncropped=uncropped)
        assert shapely.from_geojson(file.read_text()).geoms[0] == expected


def test_asap(bring, study):
    shuffled = asap(("Polygon", "active", RING)).replace('"0"', '"9"').replace("500.0", "500,0")
    bring(shuffled)
    said = bring(asap(("Spline", "chronic", RING), ("PointSet", "active", RING)))
    box, spline = shapes(study)
    assert (box, "1 enclosing no area" in said) == (BOX, True)
    assert spline.covers(BOX)
    assert 1.2 < spline.area / BOX.area < 1.5


def test_imagescope(bring, study):
    hole = [(300, 250), (400, 250), (400, 350), (300, 350)]
    regions = [('Type="0" Text="odd"', RING), ('NegativeROA="1"', hole)]
    regions += [('Type="2"', [(600, 200), (800, 300)]), ('Type="4"', RING)]
    bring(imagescope("Active", *regions))
    bring(imagescope("Layer 1", ('Type="1" Text="ulcer"', RING[::2])).replace("Vertex ", "V "))
    holed, ellipse, box = study.ratings_of()
    assert holed.geometry.equals(BOX - shapely.Polygon(hole))
    assert (holed.finding, holed.note, box.finding, box.geometry) == ("active", "odd", "ulcer", BOX)
    assert same(
        ellipse.geometry, shapely.affinity.scale(shapely.Point(700, 250).buffer(50), 2), 0.1
    )


def test_a_second_import_changes_nothing_and_undo_takes_the_first_back(bring, study, tmp_path):
    path = geojson(tmp_path / "a.json", feature(BOX, "ulcer"), feature(BOX.reverse(), "ulcer"))
    assert "1 new, 1 already there" in bring(path, rater="A")
    assert "2 already there" in bring(path, rater="A")
    assert History(study.journal, "A").undo() == "Undid: Imported a.json"
    assert (study.ratings_of(), study.journal.latest()) == ([], 2)


def test_files_find_their_slides_by_name_and_one_bad_file_stops_no_other(tmp_path, study, capfd):
    for seed, name in enumerate(["côlon 1.tiff", "côlon 1.2.tiff"]):
        study.add(biopsy(tmp_path / name, seed=seed))
    names = ["other.json", "côlon 1.tiff - Series 1.geojson", "CÔLON 1.2.geojson"]
    files = [str(geojson(tmp_path / name, feature(BOX, "T=1"))) for name in names]
    assert main(["import", *files, "--study", str(study.folder), "--map", "T=1=active"]) == 1
    assert "other.json: named after no one slide" in capfd.readouterr().err
    assert study.ratings()["slide"].tolist() == ["côlon 1.tiff", "côlon 1.2.tiff"]
    assert answers(study) == [("active", "yes")] * 2


def test_a_slide_starts_a_study_but_a_wrong_path_does_not(tmp_path, biopsy_file):
    path = geojson(tmp_path / "a.json", feature(BOX, "active"))
    with pytest.raises(ibd.StudyError, match="no study"):
        ibd.import_file(path, tmp_path / "new", slide=tmp_path / "missing.svs")
    ibd.import_file(path, tmp_path / "new", slide=biopsy_file)
    assert shapes(ibd.open_study(tmp_path / "new")) == [BOX]


REAL = {
    "asap/asap-dot.xml": "1 enclosing no area",
    "asap/asap-pointset.xml": "1 enclosing no area",
    "asap/asap-polygon.xml": 1,
    "imagescope/TCGA-EJ-5518-01Z-00-DX1.xml": 4,
    "qupath/new-annotations.geojson": 3,
    "qupath/new-cells.geojson": "cells",
    "qupath/new-single-feature-with-hole.geojson": 1,
    "qupath/old-cells.geojson": "cells",
    "qupath/old-multipolygons.json": 2,
    **{f"qupath/old-shapes/qupath-{n}.json": 1 for n in ("brush", "ellipse", "polygon", "wand")},
    "qupath/old-shapes/qupath-rectangle.json": 1,
    **{
        f"qupath/old-shapes/qupath-{name}.json": "1 enclosing no area"
        for name in ("line", "multipoint", "point", "polyline")
    },
}


@pytest.fixture(scope="module")
def large_slide(tmp_path_factory):
    return ibd.open_slide(sparse_slide(tmp_path_factory.mktemp("large") / "a.tiff", 170_000))


@pytest.mark.parametrize(("name", "expected"), REAL.items())
def test_real_files_import_and_come_back_or_say_why_not(
    data, large_slide, tmp_path, name, expected
):
    path, first, second = data / "exchange" / name, *(ibd.open_study(tmp_path / n) for n in "ab")
    if isinstance(expected, str):
        with pytest.raises(ibd.IbdError, match=expected):
            ibd.import_file(path, first, slide=large_slide, finding="other")
        return
    ibd.import_file(path, first, slide=large_slide, finding="other")
    assert len(shapes(first)) == expected
    assert ("hole" in name) <= bool(shapely.get_num_interior_rings(shapes(first)[0]))
    [file] = ibd.export(first, tmp_path, "qupath")
    assert all(shapely.is_valid(shapely.from_geojson(file.read_text()).geoms))
    ibd.import_file(file, second, slide=large_slide)
    assert second.ratings_of() == first.ratings_of()
