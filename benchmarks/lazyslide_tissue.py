"""Print LazySlide's tissue as JSON: for each SLIDE LEVEL pair, its polygons in level-0 pixels."""

import json
import sys
from itertools import batched
from tempfile import TemporaryDirectory

import lazyslide as zs


def polygons(slide, level):
    with TemporaryDirectory() as store:
        opened = zs.open_wsi(slide, store=store)
        zs.pp.find_tissues(opened, level=int(level))
        return [shape.wkt for shape in opened["tissues"].geometry] if "tissues" in opened else []


print("\n" + json.dumps([polygons(*pair) for pair in batched(sys.argv[1:], 2, strict=True)]))
