"""All that a model is besides its weights: its `config.json`. Needs no torch."""

from collections import Counter
from collections.abc import Iterable
from hashlib import sha256
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, StringConstraints, model_validator

from napari_ibd.core.values import Array, Pixels, Value
from napari_ibd.slides.slide import Slide
from napari_ibd.tissue.grid import Tiling
from napari_ibd.tissue.normalisation import Method
from napari_ibd.tissue.slide_stain import recolouring

FORMAT = 1

type FindingName = Annotated[str, StringConstraints(min_length=1, max_length=200)]


class Feed(Tiling):
    """How pixels reach a model. Its input is (pixels / 255 - mean) / std."""

    resampling: Literal["area"] = "area"
    padding: Literal["glass", "black"] = "glass"
    stain: Method | None = None
    """How the stain is normalised."""
    mean: tuple[float, float, float] = (0, 0, 0)
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (1, 1, 1)

    def read(self, slide: Slide, x: int, y: int) -> Pixels:
        """The patch at a level-0 corner, the same for training, inference and Grad-CAM."""
        padding = (0, 0, 0) if self.padding == "black" else None
        pixels = slide.read(x, y, self.size, self.size, self.mpp, padding)
        return recolouring(slide, self.stain)(pixels) if self.stain else pixels


class Rule(Value):
    """How patches make a call. Every comparison is strict.

    majority: over half of the patches lie above `threshold`. mean, top-k: the mean probability
    of all patches, or of the `k` highest, does. attention: the attention-weighted mean logit does.
    """

    kind: Literal["majority", "mean", "top-k", "attention"] = "majority"
    threshold: float = Field(default=0.5, ge=0, le=1)
    k: int = Field(default=3, ge=1)


class Calibration(Value):
    scale: PositiveFloat = 1
    shift: float = 0

    def __call__(self, logits: Array) -> Array:
        return np.asarray(logits, np.float64) * self.scale + self.shift


class Finding(Value):
    name: FindingName
    calibration: Calibration = Calibration()
    rule: Rule = Rule()
    cam_scale: PositiveFloat | None = None
    """The Grad-CAM value that shows as full heat, on every slide."""
    negative: str = ""
    """What `no` stood for in training, such as "control"."""


class NetworkConfig(Value):
    architecture: str
    options: dict[str, Any] = Field(default_factory=dict)
    findings: tuple[Finding, ...] = Field(min_length=1)
    """One for each logit, which is the log-odds of that finding."""
    cam_origin: float
    """The centre of the first Grad-CAM cell's receptive field, in pixels from the patch's edge."""
    cam_step: PositiveFloat


class Training(Value):
    """What a model learned from."""

    recipe: str
    synthetic: bool = False
    sites: tuple[str, ...] = ()
    counts: dict[str, int] = Field(default_factory=dict)
    """Of patients, slides, sections and patches."""
    settings: dict[str, Any] = Field(default_factory=dict)
    epochs: dict[str, int] = Field(default_factory=dict)
    """By finding, the epoch whose weights were kept."""
    metrics: dict[str, Any] = Field(default_factory=dict)
    """{finding: {level: {rule: {metric: ...}}}} on test patients. Empty where there were none."""
    salt: str = ""
    seen: tuple[str, ...] = ()
    """Salted hashes of its patients and slide fingerprints, so that a shared model names none."""

    def having_seen(self, patients: Iterable[str], fingerprints: Iterable[str]) -> Self:
        """Besides any earlier ones. Those are known only as hashes, so their salt stays."""
        names = [*map(_patient, patients), *fingerprints]
        # From the names, so that a run repeats; they cannot be known without all of the slides.
        salt = self.salt or sha256("\n".join(sorted(names)).encode()).hexdigest()[:32]
        seen = tuple(sorted({*self.seen, *(_hash(salt, name) for name in names)}))
        return self.model_copy(update={"salt": salt, "seen": seen})

    def saw(self, patient: str = "", fingerprint: str = "") -> bool:
        """Whether this patient, or this slide under any patient, took part in training."""
        return any(_hash(self.salt, name) in self.seen for name in (_patient(patient), fingerprint))


def _patient(name: str) -> str:
    return f"patient {name.casefold()}"


def _hash(salt: str, name: str) -> str:
    return sha256(f"{salt}{name}".encode()).hexdigest()[:16]


class Guard(Value):
    """The range of `tints` in training. The summary of the embeddings lies with the weights."""

    tint_low: tuple[float, float, float]
    tint_high: tuple[float, float, float]


class ModelConfig(Value):
    format: int = FORMAT
    name: str
    feed: Feed
    networks: tuple[NetworkConfig, ...] = Field(min_length=1)
    training: Training | None = None
    """None for an untrained model."""
    guard: Guard | None = None

    @property
    def findings(self) -> list[Finding]:
        return [finding for network in self.networks for finding in network.findings]

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if twice := repeated_findings([self]):
            raise ValueError(f"the finding {twice[0]!r} occurs twice")
        return self


def repeated_findings(models: list[ModelConfig]) -> list[str]:
    counts = Counter(finding.name for model in models for finding in model.findings)
    return [name for name, count in counts.items() if count > 1]
