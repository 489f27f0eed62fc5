"""Figures as people read them."""

from typing import Any


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"


def with_interval(figure: dict[str, float | None], ends: str = "{low:.2f} to {high:.2f}") -> str:
    if figure["value"] is None:
        return "undefined"
    interval = "" if figure["low"] is None else f" ({ends.format_map(figure)})"
    return f"{figure['value']:.3f}{interval}"


def case_counts(figures: dict[str, Any]) -> str:
    return "{positive} of {cases} yes, {unfamiliar} unfamiliar".format_map(figures)
