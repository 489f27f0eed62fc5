"""Cohort tables, ratings and stored results."""
