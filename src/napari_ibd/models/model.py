"""A model, and its folder: `config.json` and `weights.safetensors`, with no pickles."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import ValidationError
from safetensors.torch import load, save
from torch import Tensor

from napari_ibd.core.errors import ModelError, in_brief
from napari_ibd.core.files import whole
from napari_ibd.core.values import AnyPath
from napari_ibd.models.config import FORMAT, Feed, Finding, ModelConfig, NetworkConfig
from napari_ibd.models.network import Network
from napari_ibd.models.summary import Summary

CONFIG, WEIGHTS = "config.json", "weights.safetensors"
PREDICTIONS, REPORT = "predictions.csv", "report.html"
"""What training adds."""
CHECKSUM, SUMMARY = "weights_sha256", "summary"
ARCHITECTURES = {
    "section-cnn": "napari_ibd.models.section_cnn:SectionCNN",
    "resnet18": "napari_ibd.models.resnet:ResNet18",
    "keras-stack": "napari_ibd.models.keras.stack:KerasStack",
    "keras-graph": "napari_ibd.models.keras.graph:KerasGraph",
    "timm": "napari_ibd.models.timm_network:TimmNetwork",
    "wsinfer": "napari_ibd.models.wsinfer.networks:build",
}
"""Each takes the number of findings and the network's options. Imported only when needed."""
PUBLISHED = ("section-cnn", "resnet18")


@dataclass(frozen=True, eq=False)
class Model:
    config: ModelConfig
    networks: Sequence[Network]
    folder: Path | None = None
    """Where it was loaded from."""
    summary: Summary | None = None
    """Of its networks' embeddings side by side, where the config has a `guard`."""

    def __repr__(self) -> str:
        return f"Model({self.config.name!r}, findings={self.findings})"

    @property
    def findings(self) -> list[str]:
        return [finding.name for finding in self.config.findings]

    def retiled(self, **changes: Any) -> Model:
        """The same networks with another `overlap` or `tissue_rule`."""
        feed = Feed.model_validate(dict(self.config.feed) | changes)
        return replace(self, config=self.config.model_copy(update={"feed": feed}))

    def fingerprint(self) -> str:
        """Changes with anything that could change the model's answers."""
        digest = sha256(self.config.model_dump_json().encode())
        for tensor in self._tensors().values():
            digest.update(tensor.numpy().data)
        return digest.hexdigest()[:32]

    def save(self, folder: AnyPath) -> None:
        """Write the folder whole or not at all. It replaces an earlier model, and nothing else."""
        folder = Path(folder)
        check_destination(folder)
        weights = save(self._tensors())
        config = self.config.model_dump(mode="json") | {CHECKSUM: sha256(weights).hexdigest()}
        text = (json.dumps(config, indent=2) + "\n").encode()
        with whole(folder, keep=True) as draft:
            draft.mkdir()
            (draft / WEIGHTS).write_bytes(weights)
            (draft / CONFIG).write_bytes(text)
            # An earlier model's figures go first, so that they never pass for this one's.
            if (folder / CONFIG).is_file() and (folder / CONFIG).read_bytes() != text:
                for name in (PREDICTIONS, REPORT):
                    (folder / name).unlink(missing_ok=True)

    def _tensors(self) -> dict[str, Tensor]:
        parts = {str(n): network.state_dict() for n, network in enumerate(self.networks)}
        parts |= {SUMMARY: vars(self.summary)} if self.summary else {}
        return {
            f"{part}.{name}": tensor.detach().cpu().contiguous()
            for part, tensors in parts.items()
            for name, tensor in tensors.items()
        }


def check_destination(folder: Path) -> None:
    """Refuse a place where saving a model would overwrite something that is not one."""
    if folder.is_file() or ((folder / CONFIG).exists() and not (folder / WEIGHTS).exists()):
        raise ModelError(f"{folder}: holds something other than a model. Choose another folder.")


def new_model(architecture: str, findings: Sequence[str]) -> Model:
    """An untrained model with a network for each finding. It scores, but makes no calls."""
    if architecture not in PUBLISHED:
        raise ModelError(f"There is no network {architecture!r}. Use {' or '.join(PUBLISHED)}.")
    kind = resolve_name(ARCHITECTURES[architecture])
    cells = {"cam_origin": kind.CAM_ORIGIN, "cam_step": kind.CAM_STEP}
    try:
        networks = tuple(
            NetworkConfig(architecture=architecture, findings=(Finding(name=name),), **cells)
            for name in ([findings] if isinstance(findings, str) else findings)
        )
        name = "-".join([architecture, *(network.findings[0].name for network in networks)])
        config = ModelConfig(name=name, feed=kind.FEED, networks=networks)
    except ValidationError as error:
        raise ModelError(f"Name each finding once ({in_brief(error)}).") from error
    return Model(config, [build_network(network) for network in networks])


def build_network(config: NetworkConfig) -> Any:
    """The network that `config` describes, with fresh weights."""
    if config.architecture not in ARCHITECTURES:
        raise ValueError(f"unknown architecture {config.architecture!r}")
    network = resolve_name(ARCHITECTURES[config.architecture])
    return network(len(config.findings), **config.options).eval()


def load_model(folder: AnyPath) -> Model:
    folder = Path(folder)
    if not (folder / CONFIG).is_file():
        raise ModelError(f"{folder}: no model, as there is no {CONFIG}. Give a model's folder.")
    try:
        return _read(folder)
    except ModelError:
        raise
    except Exception as error:  # Odd options can make a network's constructor fail in any way.
        raise ModelError(
            f"{folder}: the model is damaged ({in_brief(error)}). Copy or train it again."
        ) from error


def _read(folder: Path) -> Model:
    stored = dict(json.loads((folder / CONFIG).read_bytes()))
    if stored.get("format", FORMAT) > FORMAT:
        raise ModelError(f"{folder}: made by a newer napari-ibd. Upgrade to use this model.")
    checksum = stored.pop(CHECKSUM, None)
    config = ModelConfig.model_validate(stored)
    weights = (folder / WEIGHTS).read_bytes()
    if sha256(weights).hexdigest() != checksum:
        raise ValueError(f"{WEIGHTS} does not match its checksum")
    tensors = load(weights)
    networks = [build_network(network) for network in config.networks]
    for number, network in enumerate(networks):
        network.load_state_dict(_part(tensors, f"{number}."))
    summary = Summary(**_part(tensors, f"{SUMMARY}.")) if config.guard else None
    return Model(config, networks, folder.resolve(), summary)


def _part(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {key.removeprefix(prefix): t for key, t in tensors.items() if key.startswith(prefix)}
