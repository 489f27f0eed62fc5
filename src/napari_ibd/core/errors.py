"""What users are told when their input is at fault: one line with the file, cause and remedy."""


class IbdError(Exception):
    """Bad input. The message is fit to show as it is."""


class SlideError(IbdError):
    """A slide cannot be read."""


class UnknownMppError(SlideError):
    """A slide can be viewed, but not measured."""


class ModelError(IbdError):
    """A model cannot be loaded or run."""


class CohortError(IbdError):
    """A cohort table cannot be understood."""


class StudyError(IbdError):
    """A study cannot be read or written."""
