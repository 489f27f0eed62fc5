"""What users are told when their input is at fault: one line with the file, cause and remedy."""

from textwrap import shorten

from pydantic import ValidationError


class IbdError(Exception):
    """Bad input. The message is fit to show as it is."""


class SlideError(IbdError):
    """A slide cannot be read."""


class MissingSlideError(SlideError):
    """A study's slide is no longer where it was."""


class UnknownMppError(SlideError):
    """A slide can be viewed, but not measured."""


class ModelError(IbdError):
    """A model cannot be loaded or run."""


class CohortError(IbdError):
    """A cohort table cannot be understood."""


class StudyError(IbdError):
    """A study cannot be read or written."""


def in_brief(error: Exception) -> str:
    """A library's complaint, short enough to quote within a line."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return shorten(f"{'.'.join(map(str, first['loc']))}: {first['msg']}".lstrip(": "), 160)
    return shorten(str(error), 160)
