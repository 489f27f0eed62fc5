"""Slides with their patients and labels, from a table or a study."""
