"""What every format's reader hands over, and the limits that all of them keep."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from napari_ibd.core.errors import SlideError
from napari_ibd.slides.level import Level

COPY_AGAIN = "Copy the slide again from its source."
EXPORT_AGAIN = "export it as a tiled TIFF, SVS or OME-TIFF."
LONGEST_SIDE = 1_000_000
LARGEST_TILE_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Source:
    """What a file says of itself."""

    format: str
    levels: list[Level]
    """Finest first."""
    spacing: tuple[float, float] | None
    """A pixel's width and height in µm, believable or not."""
    fingerprint: Callable[[], str]
    description: str = ""
    origin: tuple[int, int] = (0, 0)
    """Level-0 x and y at which the scanned area starts. QuPath counts from there."""


def cut_off(path: Path) -> SlideError:
    return SlideError(f"{path}: the file is cut off. {COPY_AGAIN}")


def unreadable(path: Path, error: OSError) -> SlideError:
    return SlideError(f"{path}: can no longer be read ({error.strerror}). Check its drive.")


def fingerprint(path: Path, salt: str = "") -> str:
    """A hash of a file's size and of 64 evenly spaced samples: all of it, up to 4 MiB.

    Studies store it, so it can never change.
    """
    size, sample = path.stat().st_size, 2**16
    digest = sha256(f"{size}{salt}".encode())
    with path.open("rb") as file:
        for start in sorted({max(size - sample, 0) * n // 63 for n in range(64)}):
            file.seek(start)
            digest.update(file.read(sample))
    return digest.hexdigest()[:32]
