"""Geometry, value types and errors."""
