"""The artifact filter on images that it never saw, beside Otsu's threshold and LazySlide.

usage: artifacts.py DATA [--time]
DATA is the folder of real images, as for the tests. --time only times `find_tissue`.
"""

import json
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import shapely
from peers import HERE, output_of, python_of
from PIL import Image

import napari_ibd as ibd
from napari_ibd.slides.writer import write_slide
from napari_ibd.tissue.grid import lay_patches
from napari_ibd.tissue.painting import numbered
from napari_ibd.tissue.tissue import TISSUE

MASKED = ("pen_black", "pen_green", "coverslip_edge_he")
SCALES = (8, 20)
"""The images state no µm/px. The first enlarges nothing; the second suits a whole slide."""
CLEAN = ("crohn-a", "crohn-b")


def masked_cases(data, folder):
    """A slide, LazySlide's level, and by name the pixels to count and whether to keep them."""
    for name in MASKED:
        pixels, mask = (
            np.array(Image.open(data / f"artifacts/histoqc/{name}{end}.png").convert("RGB"))
            for end in ("", "_mask")
        )
        artifact = mask[..., 0] > 127
        beside = stained(pixels) & ~morph(artifact, cv2.MORPH_DILATE, 7)
        over = artifact & morph(morph(beside, cv2.MORPH_OPEN, 3), cv2.MORPH_CLOSE, 61)
        for mpp in SCALES:
            write_slide(path := folder / f"{name} at {mpp} µm.tiff", pixels, mpp)
            parts = {"artifact, left out": (artifact, False)}
            if over.any():
                parts |= {"over tissue, left out": (over, False), "tissue, kept": (beside, True)}
            yield path, 0, parts


def clean_cases(data):
    """Left to itself, LazySlide would read these at 0.5 µm/px, which takes many GB."""
    for name in CLEAN:
        path = data / f"gut/{name}.tiff"
        yield path, 1, {"tissue, kept": (stained(ibd.open_slide(path).overview(8)), True)}


def stained(pixels):
    """The reference for tissue, which is none of the contestants: clearly pink or purple."""
    red, green, blue = cv2.split(pixels.astype(np.float32))
    return (green < 215) & (red > green + 10) & (blue > green + 5)


def morph(mask, way, side):
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    return cv2.morphologyEx(mask.view(np.uint8), way, disc) > 0


def lazyslide(cases):
    pairs = [str(word) for path, level, _ in cases for word in (path, level)]
    command = [python_of("LazySlide"), HERE / "lazyslide_tissue.py", *pairs]
    return json.loads(output_of(command).splitlines()[-1])


def masks(path, polygons):
    slide = ibd.open_slide(path)
    tissue, grey = ibd.find_tissue(slide), cv2.cvtColor(slide.overview(8), cv2.COLOR_RGB2GRAY)
    otsu = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1] > 0
    patches = lay_patches(tissue, ibd.Tiling())
    ours = tissue.labels == TISSUE, numbered(patches.boxes(patches.kept), tissue) > 0
    return *ours, otsu, numbered(shapely.from_wkt(polygons), tissue) > 0


def share(mask, where):
    way = cv2.INTER_NEAREST_EXACT
    return cv2.resize(mask.view(np.uint8), where.shape[::-1], interpolation=way)[where].mean()


def compare(data):
    print("| Image | Pixels | Count | Our mask | Our patches | Otsu | LazySlide |")
    print("|---" * 7 + "|")
    with TemporaryDirectory() as folder:
        cases = [*masked_cases(data, Path(folder)), *clean_cases(data)]
        for (path, _, parts), polygons in zip(cases, lazyslide(cases), strict=True):
            found = masks(path, polygons)
            for name, (where, wanted) in parts.items():
                shares = " | ".join(f"{share(mask == wanted, where):.1%}" for mask in found)
                print(f"| {path.stem} | {name} | {where.sum():,} | {shares} |")


def time_tissue(data):
    """From the file to the table of sections. The very first run also loads the network."""
    print("| Slide | First run, ms | Median of 5 more, ms | Their CPU, ms |\n|---|---|---|---|")
    for path in sorted((data / "gut").glob("*.tiff")):
        runs = []
        for _ in range(6):
            start = np.array([time.perf_counter(), time.process_time()])
            _ = ibd.find_tissue(ibd.open_slide(path, ibd.open_slide(path).mpp or 0.5)).sections
            runs.append(1000 * ((time.perf_counter(), time.process_time()) - start))
        wall, cpu = map(median, zip(*runs[1:], strict=True))
        print(f"| {path.stem} | {runs[0][0]:.0f} | {wall:.0f} | {cpu:.0f} |")


if __name__ == "__main__":
    (time_tissue if "--time" in sys.argv else compare)(Path(sys.argv[1]))
