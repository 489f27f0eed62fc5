"""Telling slides from other files by name, without opening them."""

from pathlib import Path

SUFFIXES = {
    *(".avs", ".bif", ".czi", ".dcm", ".mrxs", ".ndpi", ".scn"),
    *(".svs", ".svslide", ".tif", ".tiff", ".vms", ".vmu"),
}


def slides_in(folder: Path) -> list[Path]:
    """Every slide in a folder and below it. Hidden files, such as a Mac's `._` twins, are not."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
