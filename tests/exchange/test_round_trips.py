import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
from exchange.drawn import answers, same, sparse_slide
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from slidemaking import spotter

import napari_ibd as ibd
from napari_ibd.exchange.shapes import tidy
from napari_ibd.inference.scores import Scores
from napari_ibd.study.ratings import Target
from napari_ibd.tissue.grid import Tiling, lay_patches

seeded = settings(derandomize=True, database=None, deadline=None, phases=[Phase.generate])
WORDS = st.sampled_from(["active", "Ulcère", "a: no", "=1+1", "x*", "predicted it", 'a,"b";c'])
POINT = st.tuples(st.floats(0, 900), st.floats(0, 900))
SCRIBBLE = st.lists(POINT, min_size=3, max_size=9).map(shapely.Polygon)
PIXELS = st.sets(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1).map(
    lambda cells: shapely.union_all([shapely.box(x, y, x + 1, y + 1) for x, y in cells])
)
"""Squares that touch at corners, spurs and holes."""
SHAPE = (SCRIBBLE.map(lambda shape: shape.buffer(0)) | PIXELS).filter(lambda s: s.area >= 1)
PLACE = st.sampled_from([None, 1, 2]) | st.tuples(*[st.integers(1, 999)] * 3) | SHAPE
ANSWER = st.fixed_dictionaries(
    {
        "finding": WORDS,
        "value": st.sampled_from(["yes", "no", "unsure", 0, 1, -2]),
        "rater": WORDS,
        "note": WORDS | st.sampled_from(["", "two\nlines"]),
        "blind": st.booleans(),
        "seconds": st.none() | st.floats(0, 99),
        "wrong_reason": st.booleans(),
    }
)


@pytest.fixture(scope="module")
def cropped(tmp_path_factory):
    slide = ibd.open_slide(sparse_slide(tmp_path_factory.mktemp("cropped") / "a.tiff"))
    return slide, ibd.predict(slide).tissue


@settings(seeded, max_examples=300)
@given(SCRIBBLE | PIXELS, st.tuples(st.integers(0, 9999), st.integers(0, 9999)))
def test_any_shape_is_valid_after_rounding_and_then_stays_as_it_is(shape, shift):
    sent = tidy(shape, (-shift[0], -shift[1]))
    back = tidy(shapely.from_geojson(json.dumps(sent.__geo_interface__)), shift)
    assert sent.is_valid
    assert tidy(back, (-shift[0], -shift[1])) == sent
    if shape.is_valid:
        with np.errstate(divide="ignore"):  # GEOS divides by an edge as short as 5e-324.
            moved = shapely.symmetric_difference(back, shape, grid_size=1e-6)
        assert moved.area <= 0.01 * shape.length


@settings(seeded, max_examples=12)
@given(st.lists(st.tuples(PLACE, ANSWER), min_size=1, max_size=6))
def test_ratings_come_back_as_they_left(tmp_path_factory, cropped, made):
    folder, (slide, tissue) = tmp_path_factory.mktemp("trip"), cropped

    def fresh(name):
        study = ibd.open_study(folder / name)
        study.results.publish(study.register.add(slide).fingerprint, "tissue", tissue, {})
        study.results.read = lambda *_, **__: None  # Only its sections are needed.
        return study

    first = fresh("first")
    for place, answer in made:
        if isinstance(place, shapely.Geometry):
            target = Target(slide.fingerprint, place)
        else:
            target = first.target(slide, **{"patch" if type(place) is tuple else "section": place})
        first.record([target.rating(**answer)])
    for format in ("qupath", "csv"):
        file, second = ibd.export(first, folder, format)[-1], fresh(format)
        ibd.import_file(file, second)
        for sent, back in zip(first.ratings_of(), second.ratings_of(), strict=True):
            assert back.model_dump(exclude={"polygon"}) == sent.model_dump(exclude={"polygon"})
            assert back.geometry.is_valid
            assert same(back.geometry, tidy(sent.geometry), 0.01)
        edits = first.journal.latest()
        ibd.import_file(file, first)
        assert first.journal.latest() == edits


def test_a_mask_with_a_corner_a_spur_and_a_hole_leaves_as_valid_shapes(study, slide, tmp_path):
    found = ibd.find_tissue(slide)
    mask = np.zeros_like(found.fragments)
    mask[10:30, 10:30] = mask[30:50, 30:50] = mask[15, 30:40] = 1
    mask[18:22, 18:22] = 0
    tissue = replace(found, fragments=mask, section_of=np.array([0, 1]))
    patches = lay_patches(tissue, Tiling())
    scores = {"scores": Scores(None, patches, patches.kept[:0], {})}
    key = study.register.add(slide).fingerprint
    for name, stage in ({"tissue": tissue} | scores).items():
        study.results.write(key, name, stage)
    study.results.publish(key, "tissue", tissue, scores)
    y, x = np.nonzero(mask)
    pixels = shapely.union_all(shapely.box(x, y, x + 1, y + 1))
    drawn = shapely.transform(pixels, lambda points: points * 10 / 3)
    study.record([Target(key, drawn).rating(finding="active", value=True, rater="A")])
    study.rate(slide, section=1, finding="active", value=True, rater="A")
    [file] = ibd.export(study, tmp_path, "qupath")
    section, *tiles, region, rated = shapely.from_geojson(file.read_text()).geoms
    assert all(shapely.is_valid([section, *tiles, region, rated]))
    assert same(region, drawn, 0.01)
    assert shapely.get_num_interior_rings(shapely.get_parts(region)).sum() == 1


@pytest.fixture
def exported(study, slide, tmp_path):
    ibd.predict(slide, [spotter()], study=study)
    blind = study.target(slide, 2).rating(finding="active", value="no", rater="A", blind=True)
    study.record([blind])
    [file] = ibd.export(study, tmp_path / "out", "qupath")
    return file, json.loads(file.read_text())


def test_what_was_changed_in_qupath_is_a_new_rating_and_not_blind(study, exported):
    file, content = exported
    *_, tile, rating = content["features"]
    for changed in (tile, rating):
        changed["properties"]["classification"] = {"name": "active", "color": [0, 0, 0]}
    file.write_text(json.dumps(content))
    assert "49 showing results of napari-ibd" in ibd.import_file(file, study, "B")
    assert [(r.scope, r.value, r.rater, r.blind) for r in study.ratings_of()] == [
        ("section", "no", "A", True),
        ("patch", "yes", "B", False),
        ("section", "yes", "B", False),
    ]


def test_an_old_export_overwrites_no_later_answer(study, slide, exported):
    study.rate(slide, section=2, finding="active", value=True, rater="A")
    assert "later answer" in ibd.import_file(exported[0], study)
    assert answers(study) == [("active", "yes")]
