"""Files that are damaged, too large or too deep, and imports that are cut short."""

import gzip
import json
import os
import random
import re
import subprocess
import sys
import time

import pytest
import shapely
from exchange.drawn import asap, feature, geojson, imagescope, shapes

import napari_ibd as ibd
from napari_ibd.exchange.readers import files

RING = [(200, 200), (500, 200), (500, 400), (200, 400)]
HOLED = shapely.Polygon(RING, [[(300, 250), (400, 250), (400, 350)]])
TILE = {"objectType": "tile", "measurements": [{"name": "prob_a", "value": 0.5}]}
SOUND = {
    "a.json": json.dumps(
        [
            feature(HOLED, "a", name="Slide rating by A", metadata={"napari-ibd": "0"}),
            feature(shapely.GeometryCollection([HOLED]), classification={"names": ["a", "1"]}),
            feature(HOLED.envelope, childObjects=[feature(HOLED, "b")], **TILE),
        ]
    ),
    "asap.xml": asap(("Spline", "a", RING), ("Polygon", "b", RING)),
    "scope.xml": imagescope("a", ('Type="2"', RING[::2]), ('NegativeROA="1"', RING[1:])),
    "heat.csv": "minx,miny,width,height,prob_a\n0,0,256,256,0.5\n256,128,256,256,1e-3\n",
    "ratings.csv": "slide,x,y,size,rater,finding,value,time,blind,seconds,scope,polygon\n"
    "biopsy,1,2,30,A,a,yes,2026-01-01T10:00:00+00:00,True,1.5,patch,\n"
    f'biopsy,,,,A,a,2,,,,patch,"{HOLED.wkt}"\n',
}
TOKENS = [
    "",
    "0",
    "-1",
    "1e999",
    "1e8",
    "9" * 30,
    "NaN",
    "null",
    "[]",
    "{}",
    '"x"',
    "true",
    "é",
    "\0",
]


def mutated(text, rng):
    """Mostly one word or number for another, as that gets past the syntax."""
    parts = re.split(r'("[^"]*"(?=[,\]}])|\[[^\[\]]*\]|[\w.]+)', text)
    for _ in range(rng.choice([1, 1, 2, 4])):
        parts[rng.randrange(1, len(parts), 2)] = rng.choice([*TOKENS, rng.choice(parts)])
    content = bytearray("".join(parts).encode())
    if rng.random() < 0.1:
        content[rng.randrange(len(content))] = rng.randrange(256)
    return content[: rng.randrange(len(content))] if rng.random() < 0.05 else content


@pytest.mark.parametrize("name", SOUND)
def test_a_mangled_file_imports_or_is_refused_in_one_line(bring, study, slide, tmp_path, name):
    rng, path, outcomes = random.Random(0), tmp_path / name, set()
    bring(SOUND[name], name)
    for _ in range(int(os.environ.get("NAPARI_IBD_FUZZ", 25))):
        path.write_bytes(mutated(SOUND[name], rng))
        try:
            outcomes.add(type(bring(path)))
        except ibd.IbdError as error:
            outcomes.add(str(error).startswith(str(path)) and "\n" not in str(error))
    assert outcomes == {str, True}
    assert all(shape.is_valid and shape.area for shape in shapes(study))


ENTITY = '<!DOCTYPE a [<!ENTITY b "cccc"><!ENTITY d "&b;&b;">]><Annotations>&d;</Annotations>'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("[]", "holds no annotations"),
        ('{"num_classes": 2}', "not GeoJSON"),
        ('[{"type": "Feature", "geom', "damaged"),
        ("[" * 100_000, "recursion limit"),
        ("<a>" * 100_000, "over 200 deep"),
        (ENTITY, "document type"),
        ("<svg/>", "XML of another kind"),
        ("%PDF", "not a file that can be imported"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_of_no_use_is_refused_with_its_cause(bring, text, cause):
    with pytest.raises(ibd.IbdError, match=cause):
        bring(text, "a.json")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_size_is_limited_once_unpacked(bring, tmp_path, monkeypatch, pack):
    monkeypatch.setattr(files, "LARGEST_MB", 1)
    (tmp_path / "a.gz").write_bytes(pack(b"[" + b" " * 2**20 + b"]"))
    with pytest.raises(ibd.IbdError, match="over 1 MB"):
        bring(tmp_path / "a.gz")


IMPORTER = """
import sys, napari_ibd as ibd
ibd.import_file
for line in sys.stdin:
    print("started", flush=True)
    ibd.import_file(sys.argv[1], line.strip())
    print("done", flush=True)
"""


def test_a_killed_import_leaves_all_or_nothing_and_a_rerun_finishes(tmp_path, slide):
    boxes = [shapely.box(x, y, x + 64, y + 64) for x in range(0, 2304, 64) for y in (0, 64, 128)]
    tiles = [feature(box, **TILE) for box in boxes]
    path = geojson(tmp_path / "a.json", *tiles, *(feature(box, "active") for box in boxes))
    rng, span = random.Random(0), 0

    def state(study):
        result = study.result(slide)
        scored = result.patches["p_a"].count() if result and result.findings else 0
        return scored, len(study.ratings_of()) - 1

    for number in range(1 + int(os.environ.get("NAPARI_IBD_KILLS", 2))):
        study = ibd.open_study(tmp_path / str(number))
        study.rate(slide, finding="chronic", value=True, rater="A")
        command, pipe = [sys.executable, "-c", IMPORTER, path], subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as child:
            print(study.folder, file=child.stdin, flush=True)
            assert child.stdout.readline() == "started\n"
            if number:
                time.sleep(span * rng.random())
            else:  # To learn how long it takes.
                start = time.monotonic()
                assert child.stdout.readline() == "done\n"
                span = time.monotonic() - start
            child.kill()
        assert state(study) in {(0, 0), (108, 0), (108, 108)}
        ibd.import_file(path, study)
        assert state(study) == (108, 108)
