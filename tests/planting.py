"""A slide with a patient's name wherever a scanner or a lab puts one."""

import cv2
import numpy as np
import tifffile
from slidemaking import MPP, biopsy_pixels

NAME = "Quigglesworth"
LABEL_COLOUR = (0, 200, 0)


def planted_slide(folder):
    """An Aperio file. Its label is stored raw, so that the name is in those bytes too."""
    path = folder / NAME / f"{NAME} ileum.svs"
    path.parent.mkdir()
    pixels, label = biopsy_pixels(), np.full((128, 384, 3), LABEL_COLOUR, np.uint8)
    cv2.putText(label, NAME, (8, 80), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (0, 0, 0), 3)
    label.reshape(-1)[: len(NAME)] = list(NAME.encode())
    about = f"Aperio Image Library\n2304x1024|MPP = {MPP}|Filename = {NAME}|Patient = {NAME}"
    tiled = {"tile": (256, 256), "compression": "jpeg"}
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(pixels, description=about, metadata=None, **tiled)
        tiff.write(pixels[::8, ::8], description=about, metadata=None)
        tiff.write(label, description="Aperio\nlabel 384x128", subfiletype=1, metadata=None)
    return path
