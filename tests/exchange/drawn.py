"""Files as other programs write them, and slides to take them."""

import json
import zlib
from itertools import product

import numpy as np
import shapely
import tifffile
from slidemaking import GLASS, MPP, biopsy_pixels

BOUNDS = (768, 512)


def feature(shape, label=None, **properties):
    classified = {"classification": {"name": label, "color": [1, 2, 3]}} if label else {}
    geometry = shape if isinstance(shape, dict) else shape.__geo_interface__
    return {"type": "Feature", "geometry": geometry, "properties": classified | properties}


def geojson(path, *features):
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def points(tag, ring):
    return "".join(f'<{tag} Order="{n}" X="{x}" Y="{y}"/>' for n, (x, y) in enumerate(ring))


def asap(*drawn):
    """Each a type, a group and points."""
    parts = [
        f'<Annotation Name="Annotation 0" Type="{kind}" PartOfGroup="{group}"><Coordinates>'
        f"{points('Coordinate', ring)}</Coordinates></Annotation>"
        for kind, group, ring in drawn
    ]
    return f"<ASAP_Annotations><Annotations>{''.join(parts)}</Annotations></ASAP_Annotations>"


def imagescope(layer, *drawn):
    """Each a region's attributes and its points."""
    parts = [f"<Region {a}><Vertices>{points('Vertex', r)}</Vertices></Region>" for a, r in drawn]
    regions = f"<Regions>{''.join(parts)}</Regions>"
    return f'<Annotations><Annotation Id="1" Name="{layer}">{regions}</Annotation></Annotations>'


def shapes(study):
    return [rating.geometry for rating in study.ratings_of()]


def answers(study):
    return [(rating.finding, rating.value) for rating in study.ratings_of()]


def same(one, other, within=0.0):
    return shapely.hausdorff_distance(one, other) <= within


def sparse_slide(path, side=None):
    """A biopsy with no tiles before BOUNDS, which OpenSlide reports as the scanned area's corner.

    With `side` it is that large, and starts at the origin.
    """
    pixels, (left, top) = biopsy_pixels(), (0, 0) if side else BOUNDS
    height, width = (side, side) if side else (pixels.shape[0] + top, pixels.shape[1] + left)

    tile = 2560 if side else 256

    def tiles():
        for y, x in product(range(-top, height - top, tile), range(-left, width - left, tile)):
            block = (
                np.full((tile, tile, 3), GLASS, np.uint8)
                if 0 <= y < 1024 and 0 <= x < 2304
                else None
            )
            if block is not None:
                block[:1024, :2304] = pixels[y : y + tile, x : x + tile]
            yield b"" if block is None else zlib.compress(block.tobytes(), 1)

    layout = {"shape": (height, width, 3), "dtype": "uint8", "tile": (tile, tile)}
    scale = {"resolution": (10_000 / MPP,) * 2, "resolutionunit": "CENTIMETER"}
    tifffile.imwrite(path, tiles(), compression="zlib", metadata=None, **layout, **scale)
    return path
