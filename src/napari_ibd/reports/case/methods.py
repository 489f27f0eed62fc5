"""Which models and settings made the results of a report."""

from dataclasses import dataclass

from napari_ibd.evaluation.rules import in_words
from napari_ibd.exchange.intake.scores import is_imported
from napari_ibd.inference.result import Result
from napari_ibd.inference.scores import Scores
from napari_ibd.reports.card import facts_of


@dataclass(frozen=True)
class Method:
    name: str
    facts: tuple[tuple[str, str], ...]


def methods_of(result: Result) -> list[Method]:
    return [_method(result, scores) for scores in result.scores]


def _method(result: Result, scores: Scores) -> Method:
    if is_imported(scores):
        return Method(
            "Imported scores", (("Findings", ", ".join(f.name for f in scores.findings)),)
        )
    facts = facts_of(scores.model) if scores.model else {}
    facts |= {
        f"Rule for {finding.name}": f"a section is yes when {in_words(result.rule(finding.name))}"
        + " (set in this study)" * (result.rule(finding.name) != finding.rule)
        for finding in scores.findings
    }
    facts["Analysis"] = ", ".join(f"{name}={value}" for name, value in scores.made.items())
    name = scores.model.name if scores.model else "No model: tissue was only measured"
    return Method(name, tuple((title, fact) for title, fact in facts.items() if fact))
