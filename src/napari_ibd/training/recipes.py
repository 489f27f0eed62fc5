"""Each recipe's settings. Needs no torch."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, ValidationError

from napari_ibd.core.errors import IbdError, in_brief
from napari_ibd.core.values import Value
from napari_ibd.tissue.normalisation import Method

IMAGENET_RESNET18 = "timm/resnet18.tv_in1k"

type Remedy = Literal["augment", "balance", "erase", "jitter", "crop"]
type Share = Annotated[float, Field(ge=0, le=1)]
type Size = Annotated[int, Field(ge=64, le=8192)]
type Mpp = Annotated[float, Field(ge=0.05, le=100)]
type Overlap = Annotated[float, Field(ge=0, le=0.9)]
type Validation = Annotated[float, Field(ge=0.05, le=0.5)]


class Recipe(Value):
    name: ClassVar[str]
    frozen: ClassVar[bool] = False
    """Whether it learns from the embeddings of an encoder that stays as it is."""

    size: Size = 224
    mpp: Mpp = 2
    overlap: Overlap = 0
    padding: Literal["glass", "black"] = "glass"
    stain: Method | None = None
    validation: Validation = 0.2
    """The share of a fold's other patients that is held back to make its choices."""
    guard: bool = True
    """Whether the model stores a summary of its training tissue, and marks what is unlike it."""
    remedies: tuple[Remedy, ...] = ()

    @property
    def compares_hospitals(self) -> bool:
        """Whether a remedy needs two hospitals in training."""
        return "balance" in self.remedies or "erase" in self.remedies

    @property
    def variations(self) -> tuple[str, ...]:
        """The remedies that change pixels, in the order in which they do."""
        return tuple(name for name in ("augment", "jitter", "crop") if name in self.remedies)


class Descent(Recipe):
    """A recipe that learns epoch by epoch."""

    epochs: PositiveInt
    batch: PositiveInt
    rate: PositiveFloat
    keep: Literal["accuracy", "loss"] = "accuracy"
    """The epoch that is best by this, on the validation patients, is kept."""
    patience: PositiveInt = 50
    balance: bool = True
    """Whether yes and no are weighted to count alike."""
    decay: Share = 1
    """What the rate is multiplied by, after each `decay_every` epochs."""
    decay_every: PositiveInt = 1


class SectionCNNRecipe(Descent):
    """Martin-King et al."""

    name = "section-cnn"

    size: Size = 128
    mpp: Mpp = 8
    overlap: Overlap = 0.25
    padding: Literal["glass", "black"] = "black"
    validation: Validation = 0.15
    epochs: PositiveInt = 300
    batch: PositiveInt = 4
    rate: PositiveFloat = 1e-4
    balance: bool = False
    l1: NonNegativeFloat = 1e-4
    dropout: float = Field(default=1, ge=0, le=3)
    """As a multiple of the published rates."""
    flips: bool = False


class ResNet18Recipe(Descent):
    """Sharma et al., who state neither the batch nor the strength of the jitter."""

    name = "resnet18"

    encoder: str = IMAGENET_RESNET18
    size: Size = 512
    mpp: Mpp = 0.5
    epochs: PositiveInt = 20
    batch: PositiveInt = 16
    rate: PositiveFloat = 1e-3
    momentum: Share = 0.9
    decay: Share = 0.1
    decay_every: PositiveInt = 7
    jitter: Share = 0.2
    hue: float = Field(default=0.05, ge=0, le=0.5)


class LinearRecipe(Recipe):
    name = "linear"
    frozen = True

    encoder: str = IMAGENET_RESNET18
    penalty: PositiveFloat = 30


class AttentionRecipe(Descent):
    name = "attention"
    frozen = True

    encoder: str = IMAGENET_RESNET18
    epochs: PositiveInt = 100
    batch: PositiveInt = 8
    """In sections, or slides where only those have labels."""
    rate: PositiveFloat = 1e-3
    keep: Literal["accuracy", "loss"] = "loss"
    patience: PositiveInt = 20
    weight_decay: NonNegativeFloat = 1e-3


RECIPES: dict[str, type[Recipe]] = {
    kind.name: kind for kind in (SectionCNNRecipe, ResNet18Recipe, LinearRecipe, AttentionRecipe)
}


def make_recipe(name: str, settings: Mapping[str, Any]) -> Recipe:
    """With `settings`, which may be text, in place of its own. None leaves a setting alone."""
    if name not in RECIPES:
        raise IbdError(f"There is no recipe {name!r}. Choose from {', '.join(RECIPES)}.")
    kind = RECIPES[name]
    given = {key: value for key, value in settings.items() if value is not None}
    if not issubclass(kind, Descent):
        given.pop("epochs", None)
    if isinstance(given.get("remedies"), str):
        given["remedies"] = given["remedies"].split(",")
    try:
        recipe = kind.model_validate(given)
    except ValidationError as error:
        raise IbdError(
            f"The recipe {name} cannot take that setting ({in_brief(error)}). "
            f"It has {', '.join(kind.model_fields)}."
        ) from error
    if "erase" in recipe.remedies and not recipe.frozen:
        raise IbdError(
            f"The remedy erase needs a frozen encoder. Use linear or attention, not {name}."
        )
    return recipe


def parse_settings(entries: Iterable[str]) -> dict[str, Any]:
    """From `name=value` as it is typed."""
    pairs = [entry.partition("=") for entry in entries]
    if bad := next((name for name, sign, _ in pairs if not sign), None):
        raise IbdError(f"A setting reads name=value, not {bad!r}.")
    return {name: value for name, _, value in pairs}
