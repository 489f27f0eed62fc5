from pathlib import Path

from napari_ibd.cli.console import print_json, tell
from napari_ibd.cli.options import Json


def info(slide: Path, as_json: Json = False) -> None:
    """Print a slide's size, µm/px, number of levels and format."""
    from napari_ibd.slides import slide as slides

    facts = slides.info(slide)
    if warning := facts.pop("warning", None):
        tell(f"Warning: {slide}: {warning}")
    if as_json:
        print_json(facts)
        return
    facts["mpp"] = "unknown" if facts["mpp"] is None else f"{facts['mpp']:.4g}"
    for name, value in facts.items():
        print(f"{name:7}{value}")
