"""Metrics, as data."""
