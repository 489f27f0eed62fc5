"""WSInfer's `config.json`."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, model_validator

from napari_ibd.models.config import Feed

CONFIG, WEIGHTS, SCRIPT = "config.json", "model.safetensors", "torchscript_model.pt"
LARGEST_CONFIG = 2**20
MOST_CLASSES = 1000


class Step(BaseModel):
    name: Literal["Resize", "ToTensor", "Normalize"]
    arguments: dict[str, Any] | None = None


class WsinferConfig(BaseModel):
    spec_version: Literal["1.0"] = "1.0"
    architecture: str
    num_classes: int = Field(ge=1, le=MOST_CLASSES)
    class_names: list[str]
    patch_size_pixels: PositiveInt
    spacing_um_px: PositiveFloat
    transform: list[Step]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len(self.class_names) != self.num_classes:
            raise ValueError("class_names does not have num_classes names")
        if [s.name for s in self.transform if s.name != "Resize"] not in (
            ["ToTensor"],
            ["ToTensor", "Normalize"],
        ):
            raise ValueError("transform needs one ToTensor, before any Normalize")
        return self

    @classmethod
    def read(cls, path: Path) -> Self:
        if path.stat().st_size > LARGEST_CONFIG:
            raise ValueError("it is over 1 MB")
        return cls.model_validate_json(path.read_text("utf-8-sig"))

    @classmethod
    def of(cls, feed: Feed, architecture: str, classes: list[str]) -> Self:
        """WSInfer cuts at level 0, so only Resize brings a patch to the network's size."""
        return cls(
            architecture=architecture,
            num_classes=len(classes),
            class_names=classes,
            patch_size_pixels=feed.size,
            spacing_um_px=feed.mpp,
            transform=[
                Step(name="Resize", arguments={"size": feed.size}),
                Step(name="ToTensor"),
                Step(name="Normalize", arguments={"mean": feed.mean, "std": feed.std}),
            ],
        )

    def feed(self, overlap: float) -> Feed:
        given = {k: v for step in self.transform for k, v in (step.arguments or {}).items()}
        match given.get("size", self.patch_size_pixels):
            case int(size) | [int(size)] if size > 0:
                pass
            case [int(size), other] if size == other > 0:
                pass
            case _:
                raise ValueError("Resize does not give a square")
        scaling = {key: given[key] for key in ("mean", "std") if key in given}
        mpp = self.patch_size_pixels * self.spacing_um_px / size
        return Feed(size=size, mpp=mpp, overlap=overlap, **scaling)
