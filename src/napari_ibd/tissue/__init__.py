"""Mask, fragments, sections, grid and cellularity. No networks."""
