"""A study's rounds, and how far each rater has come."""

from typing import Any

from napari_ibd.core.values import AnyPath
from napari_ibd.review.rounds.hosted import Hosted
from napari_ibd.review.rounds.round import Round, rounds_of
from napari_ibd.study.study import Study, as_study


def list_rounds(study: Study | AnyPath) -> list[dict[str, Any]]:
    """`name`, `form`, `scope`, `sampling`, `showings` (a count), and by rater those `done`."""
    study = as_study(study)
    return [_summary(study, drawn) for drawn in rounds_of(study).values()]


def progress_in_words(summary: dict[str, Any]) -> str:
    done = [f"{rater} {count} of {summary['showings']}" for rater, count in summary["done"].items()]
    return f"Done: {', '.join(done)}." if done else "Nobody has rated yet."


def _summary(study: Study, drawn: Round) -> dict[str, Any]:
    asked = len(drawn.form.questions)
    done = {
        rater: sum(len(own.answers) == asked for own in filled.values())
        for rater, filled in Hosted(study, drawn).by_rater().items()
    }
    facts = drawn.model_dump(include={"name", "scope", "sampling"})
    return facts | {"form": drawn.form.name, "showings": len(drawn.showings), "done": done}
