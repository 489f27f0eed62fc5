"""Ready-cut images, which a cohort can list in place of slides."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from napari_ibd.core.errors import SlideError, in_brief
from napari_ibd.core.values import Pixels
from napari_ibd.slides.folders import PICTURES
from napari_ibd.slides.slide import SYNTHETIC, open_slide

SUFFIXES = PICTURES | {".bmp", ".webp"}
"""A ready-cut image may be a TIFF too."""
LARGEST_SIDE = 8192
LEAST_SLIDE_SIDE = 513
"""Of a PNG or JPEG. A smaller one is a ready-cut image whose `kind` was forgotten."""


def is_too_small_for_a_slide(path: Path) -> bool:
    if path.suffix.lower() not in PICTURES:
        return path.suffix.lower() in SUFFIXES
    slide = open_slide(path)
    return max(slide.width, slide.height) < LEAST_SLIDE_SIDE


def read_image(path: Path) -> Pixels:
    """What is transparent becomes glass, never black."""
    with _opened(path) as image:
        white = Image.new("RGBA", image.size, "white")
        return np.array(Image.alpha_composite(white, image.convert("RGBA")).convert("RGB"))


def is_synthetic(path: Path) -> bool:
    """By the image's own description. A file that is no image is refused."""
    with _opened(path) as image:
        synthetic = SYNTHETIC in str(image.info)
        image.verify()
        return synthetic


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            if max(image.size) > LARGEST_SIDE or image.mode.startswith(("I", "F")):
                raise ValueError(f"over {LARGEST_SIDE} px a side, or over 8 bits deep")
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise SlideError(
            f"{path}: cannot be read as a ready-cut image ({in_brief(error)}). "
            "Save it as an 8-bit PNG, JPEG or TIFF."
        ) from error
