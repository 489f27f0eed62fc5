"""The report of a patient or of a whole study."""
