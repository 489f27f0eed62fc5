"""How a rating is spelled in QuPath, so that it comes back as it left."""

import json
import re
from collections.abc import Mapping
from hashlib import sha256

import shapely

from napari_ibd.exchange.shapes import tidy
from napari_ibd.study.ratings import Rating

SECTION, PREDICTED = "napari-ibd section", "predicted "
"""The class of an exported section, and how that of a patch above the threshold starts."""
SEAL = "napari-ibd"
FACTS = [name for name in Rating.model_fields if name not in ("slide", "scope", "polygon")]


def class_names(rating: Rating) -> list[str]:
    """The finding, and under it any answer but yes."""
    return [class_name(rating.finding), *([] if rating.value == "yes" else [str(rating.value)])]


def class_name(text: str) -> str:
    """QuPath keeps colons for derived classes."""
    return " ".join(text.replace(":", " ").split()) or "finding"


def title(rating: Rating) -> str:
    return f"{rating.scope.capitalize()} rating by {rating.rater}"


def scope_in(name: str) -> str:
    """From the title, which is all that QuPath 0.4 keeps."""
    found = re.match("(Slide|Section) rating by ", name)
    return found[1].lower() if found else "patch"


def sealed(rating: Rating, shape: shapely.Geometry) -> dict[str, str]:
    """The rating as QuPath's metadata, with a checksum of that, its class and its shape."""
    facts = {key: str(fact) for key in FACTS if (fact := getattr(rating, key)) not in ("", None)}
    return facts | {SEAL: _checksum(facts, ": ".join(class_names(rating)), shape)}


def unsealed(metadata: Mapping[str, object], label: str, shape: shapely.Geometry) -> dict[str, str]:
    """Nothing, once someone has changed it: it is then their rating, and not a blind one."""
    facts = {key: str(metadata[key]) for key in FACTS if key in metadata}
    intact = SEAL in metadata and metadata[SEAL] == _checksum(facts, label, shape)
    return facts if intact else {}


def _checksum(facts: dict[str, str], label: str, shape: shapely.Geometry) -> str:
    return sha256(json.dumps([facts, label, tidy(shape).wkt]).encode()).hexdigest()[:16]
