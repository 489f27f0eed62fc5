"""What to train on, and how, as magicgui forms."""

import re
from pathlib import Path
from typing import Any

from magicgui.types import FileDialogMode
from magicgui.widgets import (
    CheckBox,
    ComboBox,
    Container,
    FileEdit,
    FloatSpinBox,
    LineEdit,
    SpinBox,
)

from napari_ibd.core.errors import IbdError
from napari_ibd.tissue.normalisation import METHODS
from napari_ibd.training.audit.treatments import TREATMENTS
from napari_ibd.training.recipes import RECIPES, make_recipe, parse_settings

TABLES = "Tables (*.csv *.tsv *.txt *.xlsx)"
VALIDATIONS: dict[str, dict[str, Any]] = {
    "5 folds by patient": {"folds": 5},
    "3 folds by patient": {"folds": 3},
    "A fold for each hospital": {"by_hospital": True},
    "One split, 75:25": {"split": 0.25},
    "None: fit once": {"folds": 0},
}


FIELDS = {
    "--mpp": "µm/px under More settings",
    "--map": "Mapping under More settings",
    "--pattern": "Their names in Draft",
    "--labels": "Labels in Draft",
    "--match": "Match by in Draft",
    "--take": "Copy in Draft",
}
"""Where this tab has the options that messages name."""


def in_this_tab(message: str) -> str:
    return re.sub(r"(?<!\S)--\w+", lambda option: FIELDS.get(option[0], option[0]), message)


class Basics(Container[Any]):
    def __init__(self) -> None:
        self.cohort = FileEdit(
            label="Cohort",
            filter=TABLES,
            tooltip="A CSV or Excel table. Left empty, the open study with its ratings.",
        )
        self.findings = LineEdit(
            label="Findings", tooltip="With commas between them. Left empty, all that are labelled."
        )
        self.recipe = ComboBox(
            label="Recipe",
            choices=list(RECIPES),
            value="linear",
            tooltip="linear takes minutes, attention suits focal disease, the rest are published",
        )
        self.validation = ComboBox(
            label="Validation", choices=list(VALIDATIONS), tooltip="Who the figures come from"
        )
        self.out = FileEdit(
            mode=FileDialogMode.OPTIONAL_FILE,
            label="Model",
            tooltip="The new model's folder. Left empty, one in the study.",
        )
        super().__init__()
        self.extend([self.cohort, self.findings, self.recipe, self.validation, self.out])
        self.cohort.line_edit.native.setPlaceholderText("the open study")
        self.findings.native.setPlaceholderText("all")
        self.out.line_edit.native.setPlaceholderText("in the study")
        self.margins = (0, 0, 0, 0)


class Expert(Container[Any]):
    def __init__(self) -> None:
        self.mapping = LineEdit(
            label="Mapping",
            tooltip="A finding from a diagnosis column: crohns=diagnosis:CD=yes,control=no,UC=skip",
        )
        self.mpp = FloatSpinBox(
            label="µm/px", max=40, step=0.001, tooltip="Where the cohort gives none"
        )
        self.sensitivity = FloatSpinBox(
            label="Sensitivity",
            max=1,
            step=0.01,
            tooltip="Choose the rule and threshold to reach this",
        )
        self.stain = ComboBox(
            label="Stain",
            choices=[("as scanned", None), *((name.capitalize(), name) for name in METHODS)],
            tooltip="Normalise it by this method, in training and whenever the model is used",
        )
        self.remedy = ComboBox(
            label="Remedy",
            choices=[(t.title, t.remedies) for t in TREATMENTS.values() if not t.normalises],
            tooltip="Against learning the hospital in place of the finding. Audit compares them.",
        )
        self.fine_tune = CheckBox(
            text="Audit by fine-tuning",
            tooltip="Train whole ResNet18s, as the paper does. It takes hours, and wants a GPU.",
        )
        self.encoder = LineEdit(label="Encoder", tooltip="A timm model, by name or folder")
        self.epochs = LineEdit(label="Epochs", tooltip="At most")
        self.seed = SpinBox(label="Seed", max=10**6, tooltip="The same seed repeats a run")
        self.more = LineEdit(label="Settings", tooltip="The recipe's own, such as size=224 mpp=1")
        super().__init__()
        self.extend([self.mapping, self.mpp, self.sensitivity, self.stain, self.remedy])
        self.extend([self.encoder, self.epochs, self.seed, self.more, self.fine_tune])
        self.mpp.native.setSpecialValueText("the files' own")
        self.sensitivity.native.setSpecialValueText("the most balanced")
        self.epochs.native.setPlaceholderText("the recipe's own")
        self.encoder.native.setPlaceholderText("ImageNet ResNet18")
        self.margins = (0, 0, 0, 0)

    def reading(self) -> dict[str, Any]:
        """Options for reading the cohort."""
        mapping = [self.mapping.value] if self.mapping.value.strip() else []
        return {"mapping": mapping, "mpp": self.mpp.value or None}

    def training(self, recipe: str) -> dict[str, Any]:
        settings = {"stain": self.stain.value, "remedies": self.remedy.value} | self._settings()
        make_recipe(recipe, settings)
        sensitivity = self.sensitivity.value or None
        return {"settings": settings, "seed": self.seed.value, "sensitivity": sensitivity}

    def auditing(self) -> dict[str, Any]:
        stain = {"stain": self.stain.value} if self.stain.value else {}
        options = {"seed": self.seed.value, "fine_tune": self.fine_tune.value}
        return options | stain | {"settings": self._settings()}

    def _settings(self) -> dict[str, Any]:
        settings = {
            "epochs": self.epochs.value.strip() or None,
            "encoder": self.encoder.value or None,
        }
        return settings | parse_settings(self.more.value.split())


def path_in(field: FileEdit) -> Path | None:
    text = field.line_edit.value.strip()
    return Path(text).expanduser() if text else None


def free_folder(parent: Path, name: str) -> Path:
    """So that training again never replaces an earlier model unasked."""
    for number in range(1, 10_000):
        if not (folder := parent / f"{name}-{number}").exists():
            return folder
    raise IbdError(f"{parent}: holds too many models. Name a folder for this one.")
