"""The real images that training draws on, and what a colour rule can tell about them.

Never read here: the HistoQC images, both Crohn's slides, two of the six CHOC slides, every
fourth pen overview, the gastric biopsies with folds and histolab's ink.
"""

import cv2
import numpy as np
from PIL import Image
from scene import ANYTHING, UNKNOWN, Scene, either, grow

import napari_ibd as ibd
from napari_ibd.demo.biopsy import Biopsy
from napari_ibd.tissue.mask import solid, stained
from napari_ibd.tissue.stain import UNIT, densities
from napari_ibd.tissue.tissue import BUBBLE, DUST, EDGE, GLASS, PEN, TISSUE

EDGES_FROM = {"01_A_CA_E": 0.76, "01_B_TI_C": 0.88, "01_B_TI_E": 0.84}
"""Model-labelled: from this share of a preview's width there is a coverslip edge."""
GASTRIC = "104HE 110NHE 201cneu 203c 205c 206cneu 209c 215_b 221_efrei 224_ef 226_ef 228_ef 90HE"


def read(path, reduce=1):
    with Image.open(path) as image:
        return np.array(image.convert("RGB").reduce(reduce))


def as_scene(pixels):
    """What is stained like H&E is tissue. What is grey is anything else."""
    density = densities(pixels)
    mask = solid(stained(density)) > 0
    red, green, blue = cv2.split(cv2.blur(density.astype(np.float32), (9, 9)))
    grey = mask & (np.minimum(red, blue) > 0.8 * green)
    scene = Scene.clean(density.astype(np.float32) / UNIT, mask & ~grey)
    scene.mark(grey, GLASS, BUBBLE, EDGE, DUST)
    scene.allowed[grey & grow(_sturdy(mask & ~grey, 4), 6)] |= either(TISSUE)
    return scene


def gut(data):
    colon = ibd.open_slide(data / "gut/ischemic-colitis.tiff", 0.5)
    esophagus = as_scene(ibd.open_slide(data / "gut/eosinophilic-esophagitis.tiff").overview(8))
    esophagus.allowed[:50] |= either(EDGE)
    esophagus.mark(_box(esophagus, np.s_[:16, 300:1200]), EDGE)
    return [as_scene(colon.overview(8)), esophagus]


def previews(data):
    for path in sorted((data / "choc-previews").glob("01_[ABDF]_*.jpg")):
        scene = as_scene(read(path, 2))
        if share := EDGES_FROM.get(path.stem):
            beyond = _box(scene, np.s_[:, int(share * scene.tissue.shape[1]) :])
            scene.allowed[beyond] |= either(EDGE)
            scene.mark(beyond & (scene.tissue == 0) & (scene.density[..., 1] > 0.15), EDGE)
        yield scene


def gastric(data):
    """The letters that were drawn on these are painted out."""
    for name in GASTRIC.split():
        pixels = read(data / f"artifacts/gsdb/{name}.jpg")
        red, _, blue = cv2.split(pixels.astype(int))
        letters = grow((red - blue > 35) | (blue - red > 85), 1)
        yield as_scene(cv2.inpaint(pixels, letters.view(np.uint8), 2, cv2.INPAINT_TELEA))


def inked(data):
    """Real strokes, by a colour rule that holds for these blue, green and black inks."""
    paths = sorted((data / "artifacts/mskcc-pen").glob("thumbnail_*.jpg"))
    for path in (path for number, path in enumerate(paths) if number % 4 != 3):
        scene = as_scene(read(path))
        red, green, blue = cv2.split(cv2.blur(scene.density, (3, 3)))
        grey = np.minimum(red, blue)
        ink = (red > green + 0.08) | ((grey > 0.7) & (grey > 0.7 * green))
        # Ink over tissue can have the colour of nuclei, but it runs around what it encloses.
        ring = _ring(path.with_name(path.stem.replace("thumbnail", "enclosed") + ".png"), ink.shape)
        ink = _sturdy(ink | (grey > 1.4) | (ring & (red > 1.1) & (red > 0.65 * green)), 2)
        scene.allowed[grow(ink, 7) | (ring & (red > 0.5) & (red > 0.6 * green))] |= either(PEN)
        scene.allowed[grow(ink, 2)] = ANYTHING
        scene.mark(ink, PEN, doubt=0)
        scene.allowed[_box(scene, np.s_[:20]) | _box(scene, np.s_[-20:])] |= either(EDGE)
        scene.tissue[grow(ink, 7)] = UNKNOWN
        scene.tissue[ink & ~grow(_sturdy(scene.tissue == 255, 2), 30)] = 0
        yield scene


def tiles(data):
    for pattern, reduce in [("tissue-level2-*", 1), ("medium-nuclei-score-level*", 2)]:
        for path in sorted((data / "artifacts/histolab").glob(pattern)):
            yield as_scene(read(path, reduce))


def synthetic():
    for seed in range(9000, 9006):
        yield as_scene(Biopsy(seed, seed % 2 > 0, seed % 3 > 0, sections=1, mpp=8).pixels())


def bubbles_and_grains(data):
    grains = [*_cut_outs(data, "dark_spots/*.png"), *_cut_outs(data, "threads/*.png")]
    return list(_cut_outs(data, "bubble/b[12]*.png")), grains


def _cut_outs(data, pattern):
    """The density of each, laid on white."""
    for path in sorted((data / "artifacts/froodo").glob(pattern)):
        with Image.open(path) as image:
            pixels = np.array(image, np.float32) / 255
        yield -np.log((1 - pixels[..., 3:] * (1 - pixels[..., :3])).clip(0.03))


def _ring(path, shape):
    with Image.open(path) as image:
        red, green, _, alpha = cv2.split(np.array(image.convert("RGBA").resize(shape[::-1])))
    enclosed = (red > 127) & (green < 128) & (alpha > 0)
    return grow(enclosed, 30) & grow(~enclosed, 12)


def _sturdy(mask, pixels):
    """Without its specks and thin lines."""
    return grow(~grow(~mask, pixels), pixels)


def _box(scene, where):
    mask = np.zeros(scene.tissue.shape, bool)
    mask[where] = True
    return mask
