"""Mask, artifacts, fragments, sections, grid, stain and cellularity. Needs no torch."""
