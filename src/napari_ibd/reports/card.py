"""A model's card: what it takes, what it was trained on and how well it did."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from napari_ibd.core.values import NOT_FOR_DIAGNOSIS, AnyPath
from napari_ibd.core.words import with_interval
from napari_ibd.evaluation.metrics import METRICS
from napari_ibd.evaluation.rules import in_words
from napari_ibd.models.config import Feed, Finding, ModelConfig, Training
from napari_ibd.models.model import Model, load_model

NETWORKS = {
    "keras-stack": "converted from Keras; runs without TensorFlow",
    "keras-graph": "a Keras model; runs in TensorFlow",
}
GUARDED = "marks tissue unlike its training patches. Familiar does not mean right"


def model_card(model: Model | AnyPath) -> dict[str, Any]:
    """name, feed, findings, training (None if untrained) and whether it has a guard."""
    config = _config(model)
    hidden = {"networks": True, "format": True, "training": {"salt", "seen"}}
    findings = [
        finding.model_dump(mode="json") | {"architecture": network.architecture}
        for network in config.networks
        for finding in network.findings
    ]
    card = config.model_dump(mode="json", exclude=hidden)  # type: ignore[arg-type]
    return card | {"findings": findings, "guard": config.guard is not None}


def show_model(model: Model | AnyPath) -> None:
    print(card_text(model))


def card_text(model: Model | AnyPath) -> str:
    """The card for people."""
    config = _config(model)
    lines = [f"{config.name}. {NOT_FOR_DIAGNOSIS}."]
    lines += [f"  {name:12}{fact}" for name, fact in facts_of(config).items() if fact]
    for finding in config.findings:
        lines += ["", finding.name, *(f"  {line}" for line in _finding(finding, config.training))]
    return "\n".join(lines)


def facts_of(config: ModelConfig) -> dict[str, str]:
    kinds = dict.fromkeys(NETWORKS.get(n.architecture, n.architecture) for n in config.networks)
    facts = {"Network": ", ".join(kinds)} | _feed(config.feed) | _training(config.training)
    return facts | {"Guard": GUARDED if config.guard else "none: it has no summary of its tissue"}


def _config(model: Model | AnyPath) -> ModelConfig:
    return (model if isinstance(model, Model) else load_model(model)).config


def _feed(feed: Feed) -> dict[str, str]:
    ranges = {1: "0-1", 1 / 255: "0-255"}
    plain = not any(feed.mean) and len(set(feed.std)) == 1 and ranges.get(feed.std[0])
    rule = feed.tissue_rule
    return {
        "Patches": f"{feed.size} px at {feed.mpp:.4g} µm/px ({feed.size * feed.mpp:.0f} µm), "
        f"{feed.overlap:.0%} overlap, padded with {feed.padding}",
        "Pixels": f"RGB, {plain or f'0-1, less {feed.mean}, over {feed.std}'}",
        "Stain": f"normalised after {feed.stain.capitalize()}" if feed.stain else "as scanned",
        "Leaves out": f"patches with {'under' if rule.measure == 'tissue' else 'over'} "
        f"{rule.limit:.0%} {rule.measure}",
    }


def _training(training: Training | None) -> dict[str, str]:
    if training is None:
        return {"Trained on": "nothing, so it makes no calls"}
    counts = ", ".join(f"{count:,} {name}" for name, count in training.counts.items())
    return {
        "Recipe": training.recipe,
        "Settings": ", ".join(f"{name}={value}" for name, value in training.settings.items()),
        "Trained on": counts or "not recorded",
        "Synthetic": "yes, so it makes no calls on real slides" * training.synthetic,
        "Sites": ", ".join(training.sites) or "not recorded",
    }


def _finding(finding: Finding, training: Training | None) -> Iterator[str]:
    if training is None:
        return
    yield f"A section is yes when {in_words(finding.rule)}."
    if finding.negative:
        yield f"No stands for: {finding.negative}."
    if finding.name in training.epochs:
        yield f"Its weights are those of epoch {training.epochs[finding.name]}."
    if not (levels := training.metrics.get(finding.name)):
        yield "No figures from test patients."
        return
    for rule in ("chosen", "published"):
        yield f"\n  Test patients, {rule} rule, with 95% intervals:"
        columns = {level: _column(rules[rule]) for level, rules in levels.items()}
        yield from pd.DataFrame(columns).to_string().splitlines()


def _column(figures: dict[str, Any]) -> dict[str, str]:
    cells = {title: with_interval(figures[metric]) for metric, title in METRICS.items()}
    return (
        {"Yes of all": f"{figures['positive']} of {figures['cases']}"}
        | cells
        | {"Unfamiliar": figures["unfamiliar"]}
    )
