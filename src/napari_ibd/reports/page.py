"""What all reports share: one HTML file that needs nothing beside it."""

from base64 import b64encode
from importlib.metadata import version
from io import BytesIO
from math import isnan
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from shapely import Polygon

from napari_ibd.core.files import whole
from napari_ibd.core.values import NOT_FOR_DIAGNOSIS, AnyPath
from napari_ibd.core.words import counted


def write_page(
    path: AnyPath, template: str, title: str, *, synthetic: bool, **context: Any
) -> None:
    """Fill in a template that extends `base.html`."""
    environment = Environment(
        loader=PackageLoader("napari_ibd.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "data_url": data_url, "jpeg_url": jpeg_url}
    environment.filters |= {"counted": counted, "points": points}
    environment.globals |= {"notice": NOT_FOR_DIAGNOSIS, "version": version("napari-ibd")}
    page = environment.get_template(template).render(title=title, synthetic=synthetic, **context)
    with whole(Path(path)) as draft:
        draft.write_text(page, encoding="utf-8")


def number(value: float) -> str:
    return "–" if isnan(value) else f"{value:.3f}"


def data_url(figure: Figure) -> str:
    picture = BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(picture.getvalue()).decode()}"


def jpeg_url(picture: bytes) -> str:
    return f"data:image/jpeg;base64,{b64encode(picture).decode()}"


def points(polygon: Polygon) -> str:
    """Its outer ring, as SVG takes it."""
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in polygon.exterior.coords)
