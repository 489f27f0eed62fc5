"""The same pixels in many formats."""

import csv
import json

import cv2
import imagecodecs
import numpy as np
import tifffile
import zarr
from pydicom import Dataset
from pydicom.encaps import encapsulate
from pydicom.uid import JPEGBaseline8Bit, VLWholeSlideMicroscopyImageStorage, generate_uid

TILED = {"tile": (128, 128), "metadata": None}


def picture(seed=0, width=601, height=403):
    """Smooth, so that lossy formats keep it, and with no two places or channels alike."""
    noise = np.random.default_rng(seed).integers(110, 256, (8, 12, 3), np.uint8)
    return cv2.resize(noise, (width, height), interpolation=cv2.INTER_LINEAR)


def halved(pixels):
    size = pixels.shape[1] // 2, pixels.shape[0] // 2
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def mikroscan(path, pixels):
    """Levels that are not flagged, resolution tags that mislead, and a label of a level's shape."""
    head = "Mikroscan Image Structure\n"
    jpeg = {"compression": "jpeg", "resolution": (1000, 1000), "resolutionunit": "CENTIMETER"}
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(pixels, description=f"{head}|AppMag = 20|MPP = 0.5", **jpeg, **TILED)
        tiff.write(0 * halved(pixels), description=f"{head}label", metadata=None)
        tiff.write(halved(pixels), description=head, **jpeg, **TILED)


def ome_tiff(path, pixels, axes="YXS", arrange=lambda pixels: pixels, **metadata):
    sizes = {"PhysicalSizeX": 500, "PhysicalSizeY": 500}
    units = {"PhysicalSizeXUnit": "nm", "PhysicalSizeYUnit": "nm"}
    options = {"tile": (128, 128), "photometric": "rgb" if "S" in axes else "minisblack"}
    with tifffile.TiffWriter(path, ome=True) as tiff:
        metadata |= sizes | units | {"axes": axes}
        tiff.write(arrange(pixels), subifds=1, metadata=metadata, **options)
        tiff.write(arrange(halved(pixels)), subfiletype=1, **options)


def ome_zarr(path, pixels, version=3, unit="micrometer", **options):
    group = zarr.open_group(path, mode="w", zarr_format=version)
    datasets = []
    for down, level in enumerate([pixels, halved(pixels)], 1):
        planes = np.moveaxis(level, 2, 0)
        group.create_array(f"s{down}", data=planes, chunks=(1, 100, 128), **options)
        scale = {"type": "scale", "scale": [1, down / 4, down / 4]}
        datasets.append({"path": f"s{down}", "coordinateTransformations": [scale]})
    axes = [{"name": name, "type": "space", "unit": unit} for name in "yx"]
    image = {
        "axes": [{"name": "c", "type": "channel"}, *axes],
        "datasets": datasets,
        "coordinateTransformations": [{"type": "scale", "scale": [1, 2, 2]}],
    }
    attributes = {"multiscales": [image]}
    group.attrs.update({"ome": attributes} if version == 3 else attributes)


def rewrite(path, change):
    stated = json.loads(path.read_text())
    change(stated)
    path.write_text(json.dumps(stated))


def dicom(folder, pixels, name="{}.dcm"):
    """A series of two levels, in files numbered from the coarser."""
    folder.mkdir(exist_ok=True, parents=True)
    shared = {key: generate_uid() for key in ("StudyInstanceUID", "SeriesInstanceUID")}
    shared["FrameOfReferenceUID"] = generate_uid()
    for number, (level, mpp) in enumerate([(halved(pixels), 1), (pixels, 0.5)]):
        _dicom_level(level, mpp, shared).save_as(
            folder / name.format(number), enforce_file_format=True
        )


def _dicom_level(pixels, mpp, shared):
    height, width = pixels.shape[:2]
    padded = np.pad(pixels, [(0, 128), (0, 128), (0, 0)], "edge")
    frames = [
        imagecodecs.jpeg8_encode(padded[y : y + 128, x : x + 128].copy(), level=95)
        for y in range(0, height, 128)
        for x in range(0, width, 128)
    ]
    spacing = _dataset(PixelSpacing=[mpp / 1000] * 2, SliceThickness=0.004)
    level = _dataset(
        **shared,
        SOPClassUID=VLWholeSlideMicroscopyImageStorage,
        SOPInstanceUID=generate_uid(),
        ImageType=["ORIGINAL", "PRIMARY", "VOLUME", "NONE"],
        DimensionOrganizationType="TILED_FULL",
        TotalPixelMatrixColumns=width,
        TotalPixelMatrixRows=height,
        ImagedVolumeWidth=width * mpp / 1000,
        ImagedVolumeHeight=height * mpp / 1000,
        Rows=128,
        Columns=128,
        NumberOfFrames=len(frames),
        SamplesPerPixel=3,
        PhotometricInterpretation="YBR_FULL_422",
        PlanarConfiguration=0,
        BitsAllocated=8,
        BitsStored=8,
        HighBit=7,
        PixelRepresentation=0,
        SharedFunctionalGroupsSequence=[_dataset(PixelMeasuresSequence=[spacing])],
        OpticalPathSequence=[_dataset(OpticalPathIdentifier="1")],
        PixelData=encapsulate(frames),
    )
    level.ensure_file_meta()
    level.file_meta.TransferSyntaxUID = JPEGBaseline8Bit
    return level


def _dataset(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


def real_files(data):
    """Each with its height and width, the µm/px to expect, and whether it states an absurd one."""
    for row in csv.DictReader((data / "formats/expected.csv").read_text().splitlines()):
        absurd = bool("resolution tag" in row["trap"] and row["um_per_px"])
        mpp = float(row["um_per_px"]) if row["um_per_px"] and not absurd else None
        yield data / "formats" / row["file"], (int(row["height"]), int(row["width"])), mpp, absurd
